/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * family PROGRAM
 *
 * Forks, waits and exits in 12 instructions. The child runs 6 before it becomes PROGRAM.
 */
#include <sys/syscall.h>

#define SIGCHLD 17

	.globl	_start
_start:
#ifdef __x86_64__
	mov	$SYS_clone, %eax
	mov	$SIGCHLD, %edi
	xor	%esi, %esi
	syscall
	test	%eax, %eax
	jz	1f
	mov	$SYS_wait4, %eax
	mov	$-1, %edi
	syscall
	mov	$SYS_exit, %eax
	xor	%edi, %edi
	syscall
1:	mov	16(%rsp), %rdi
	lea	16(%rsp), %rsi
	mov	$SYS_execve, %eax
	syscall
#else
	mov	x8, #SYS_clone
	mov	x0, #SIGCHLD
	mov	x1, #0
	svc	#0
	cmp	x0, #0
	b.eq	1f
	mov	x8, #SYS_wait4
	mov	x0, #-1
	svc	#0
	mov	x8, #SYS_exit
	mov	x0, #0
	svc	#0
1:	ldr	x0, [sp, #16]
	add	x1, sp, #16
	mov	x8, #SYS_execve
	svc	#0
#endif
