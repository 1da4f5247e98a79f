/* SPDX-License-Identifier: GPL-2.0-only */
/* Regions with known answers. In a body, r8 has the rounds left and r9 the data. */
#ifdef __x86_64__
#include "known.h"

.macro end_rounds name
	dec	%r8
	jnz	\name\()_body
	jmp	region_end
	end_function \name\()_body
.endm

/* Two instructions. */
.macro system_call number
	mov	$\number, %eax
	syscall
.endm

/* Triggers go on this page alone: QEMU is slow on a page with a breakpoint. */
	.text
	.balign	4096
function region
	mov	%rdi, %r8
	mov	%rsi, %r9
	jmp	*%rdx
label region_end
	ret
end_function region

answer straight, straight, 0, "5, 0, 0", "0, 0, 0"
function straight
	mov	$0x12345678, %eax
	add	%rdi, %rax
	imul	%rax, %rax
	cmovs	%rdi, %rax
	nop
label straight_end
	ret
end_function straight

answer loop_head, loop_head, 0, "0, 0, 0", "2, 1, 1"
function loop_head
	dec	%rdi
	jnz	loop_head
label loop_head_end
	ret
end_function loop_head

	.balign	4096
rounds loop, 0, 0, 0
end_rounds loop

rounds wide, 62, 0, 0
	.rept	62
	nop
	.endr
end_rounds wide

/* The driver adds the inner loop, whose length is data. */
rounds runs, 2, 0, 0
	mov	(%r9), %ecx
	add	$4, %r9
1:	dec	%ecx
	jnz	1b
end_rounds runs

rounds calls, 10, 8, 2
	call	leaf
	lea	tail(%rip), %rax
	call	*%rax
	xor	%ecx, %ecx
	jnz	1f
	jrcxz	1f
	ud2
1:	jmp	2f
tail:	jmp	leaf
leaf:	ret
2:
end_rounds calls

rounds faults, 2, 0, 0
	movb	$1, (%r9)
	add	$STRIDE, %r9
end_rounds faults

rounds syscalls, 2, 0, 0
	system_call __NR_getppid
end_rounds syscalls

/* Four here, the handler's return, and two in the restorer. */
rounds signals, 7, 1, 0
	mov	(%r9), %edi
	mov	$KNOWN_SIGNAL, %esi
	system_call __NR_kill
end_rounds signals

/* The instruction that faults never retires. Its handler and the restorer do. */
rounds illegal, 4, 1, 0
	ud2
end_rounds illegal

/* The first string faults in its middle. The second is empty. */
rounds strings, 5, 0, 0
	add	$STRIDE, %r9
	lea	-24(%r9), %rdi
	mov	$48, %ecx
	rep stosb
	rep stosb
end_rounds strings

rounds sleep, 4, 0, 0
	mov	%r9, %rdi
	xor	%esi, %esi
	system_call __NR_nanosleep
end_rounds sleep

rounds migrate, 8, 0, 0
	xor	%edi, %edi
	mov	$CPU_MASK_SIZE, %esi
	mov	%r9, %rdx
	system_call __NR_sched_setaffinity
	add	%rsi, %rdx
	system_call __NR_sched_setaffinity
end_rounds migrate

/* Writes a byte to standard output, then waits for one on standard input. */
rounds handshake, 8, 0, 0
	mov	$1, %edi
	mov	%r9, %rsi
	mov	$1, %edx
	system_call __NR_write
	xor	%edi, %edi
	system_call __NR_read
end_rounds handshake

/* Maps a perf event and unmaps it. Meanwhile Linux allows RDPMC. */
rounds own_counter, 15, 0, 0
	push	%r8
	push	%r9
	xor	%edi, %edi
	mov	$4096, %esi
	mov	$1, %edx		/* PROT_READ */
	mov	$1, %r10d		/* MAP_SHARED */
	mov	(%r9), %r8d
	xor	%r9d, %r9d
	system_call __NR_mmap
	mov	%rax, %rdi
	system_call __NR_munmap
	pop	%r9
	pop	%r8
end_rounds own_counter

rounds contended, 1, 0, 0
	lock addq $1, (%r9)
end_rounds contended

rounds float, 3, 0, 0
	cvtsi2sd %r8, %xmm0
	sqrtsd	%xmm0, %xmm1
	divsd	%xmm1, %xmm0
end_rounds float

function skip_instruction
	addq	$2, UCONTEXT_PC(%rdx)
label just_return
	ret
end_function skip_instruction

function restorer
	system_call __NR_rt_sigreturn
end_function restorer

#endif /* __x86_64__ */
