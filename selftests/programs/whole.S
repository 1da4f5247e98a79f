/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A program with no library, known from its exec to its exit: 1,000 calls of
 * "step", then status 7. That is 1 + 5 * 1,000 + 3 instructions, of which 3,000
 * are branches and 1,000 conditional ones.
 */
#include "known/known.h"

	.text
#ifdef __x86_64__
function _start
	mov	$1000, %ebx
1:	call	step
	dec	%ebx
	jnz	1b
label done
	mov	$7, %edi
	mov	$__NR_exit_group, %eax
	syscall
end_function _start

function step
	nop
	ret
end_function step
#else
function _start
	mov	x19, #1000
1:	bl	step
	subs	x19, x19, #1
	b.ne	1b
label done
	mov	x0, #7
	mov	x8, #__NR_exit_group
	svc	#0
end_function _start

function step
	nop
	ret
end_function step
#endif
