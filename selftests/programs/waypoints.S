/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A program with no library whose trace needs every form of atom and address.
 * It runs 1,000 rounds, and 32 times as many for each argument. In four rounds,
 * "round" runs 32 instructions, "near" 8, "far" 4 and "call_kernel" 3.
 */
#include "known/known.h"

	.text
#ifdef __aarch64__
function _start
	ldr	x0, [sp]
	mov	x19, #1000
1:	subs	x0, x0, #1
	b.eq	2f
	lsl	x19, x19, #5
	b	1b
2:	bl	spin
	b	round
end_function _start

/* 202 instructions. */
function spin
	mov	x0, #100
1:	subs	x0, x0, #1
	b.ne	1b
	ret
end_function spin

function round
	adr	x0, near
	blr	x0
	bl	far
	tbnz	x19, #0, 1f
	isb
	tbnz	x19, #1, 1f
	bl	call_kernel
	nop
	nop
	nop
1:	subs	x19, x19, #1
	b.ne	round
	b	finish
end_function round

function near
	nop
	ret
end_function near

function call_kernel
	mov	x8, #__NR_getppid
	svc	#0
	ret
end_function call_kernel

function finish
	mov	x0, #0
	mov	x8, #__NR_exit_group
	svc	#0
end_function finish

	.skip	0x20000
function far
	ret
end_function far
#else
function _start
	ud2
end_function _start
#endif
