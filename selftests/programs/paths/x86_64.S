/* SPDX-License-Identifier: GPL-2.0-only */
/* paths.cc says how many instructions each function runs. */
#ifdef __x86_64__
#include <sys/syscall.h>

#include "function.h"

FUNCTION(work)
	dec	%rdi
	jnz	1b
	ret
END(work)

FUNCTION(tail)
	jmp	work
END(tail)

FUNCTION(descend)
	push	%rdi
	dec	%rdi
	jz	2f
	call	descend
2:	pop	%rdi
	ret
END(descend)

FUNCTION(fetch)
	mov	(%rdi), %eax
LABEL(fetch_back)
	ret
END(fetch)

/* As the C library's string functions may, on a short string in the caller's frame. */
FUNCTION(overread)
	lea	-8(%rsp), %rax
	movups	(%rax), %xmm0
	ret
END(overread)

/* The bytes before through() look like the end of an access to (%rsp). */
	.balign	16
	.skip	12, 0x90
	mov	0x24(%rdi), %eax
	ret
FUNCTION(through)
	push	%rbx
	.cfi_adjust_cfa_offset 8
	mov	%rdi, %rax
	mov	%rsi, %rdi
LABEL(through_call)
	call	*%rax
LABEL(through_back)
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
END(through)

FUNCTION(read_byte)
	mov	$1, %edx
	mov	$SYS_read, %eax
LABEL(read_byte_call)
	syscall
LABEL(read_byte_back)
	ret
END(read_byte)

FUNCTION(touch)
	mov	%rdi, first(%rip)
	nop
	mov	first(%rip), %rax
	nop
	nop
	mov	%eax, second(%rip)
	ret
END(touch)

/* Each would let the trap flag out, or confuse a stepper that trusts the PC to move. */
FUNCTION(awkward)
	pushf
	popf
	mov	$3, %ecx
2:	loop	2b
	jrcxz	3f
3:	rep stosb
	.byte	0xf2 /* BND, which newer assemblers refuse */
	jmp	4f
4:	repz ret
END(awkward)

#endif
