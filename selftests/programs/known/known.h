/* SPDX-License-Identifier: GPL-2.0-only */
/* What the driver and each architecture's regions agree on. */
#ifndef KNOWN_H
#define KNOWN_H

#include <asm/unistd.h>

/* No two steps of this size share a page, whatever its size. */
#define STRIDE 0x10000
#define CPU_MASK_SIZE 128
#define KNOWN_SIGNAL 10 /* SIGUSR1 */

#ifdef __x86_64__
#define UCONTEXT_PC 168
#else
#define UCONTEXT_PC 440
#endif

#ifdef __ASSEMBLER__
/* clang-format off */

.macro function name
	.globl \name
	.type \name, %function
\name:
.endm

.macro end_function name
	.size \name, . - \name
.endm

.macro label name
	.globl \name
\name:
.endm

/* A struct code. @once and @each are "instructions, branches, conditional branches". */
.macro answer name, entry, body, once, each
	.pushsection .data
	.balign 8
	label \name\()_code
	.quad \entry, \body, \once, \each
	.popsection
.endm

/*
 * A body that region() runs once a round. Its counts are those of the lines up
 * to end_rounds, which adds a decrement and a conditional branch. Getting there
 * and back takes four instructions, two of them branches.
 */
.macro rounds name, instructions, branches, conditional
	answer \name, region, \name\()_body, "4, 2, 0", \
		"\instructions + 2, \branches + 1, \conditional + 1"
	function \name\()_body
.endm

/* clang-format on */
#endif /* __ASSEMBLER__ */
#endif /* KNOWN_H */
