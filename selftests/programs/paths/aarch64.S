/* SPDX-License-Identifier: GPL-2.0-only */
/* paths.cc says how many instructions each function runs. */
#ifdef __aarch64__
#include <sys/syscall.h>

#include "function.h"

FUNCTION(work)
	subs	x0, x0, #1
	b.ne	1b
	ret
END(work)

FUNCTION(tail)
	b	work
END(tail)

FUNCTION(descend)
	stp	x29, x30, [sp, #-16]!
	subs	x0, x0, #1
	b.eq	2f
	bl	descend
2:	ldp	x29, x30, [sp], #16
	ret
END(descend)

FUNCTION(fetch)
	ldr	w0, [x0]
LABEL(fetch_back)
	ret
END(fetch)

/* Linux emulates the first instruction, which therefore never retires. */
FUNCTION(overread)
	mrs	x0, midr_el1
	sub	x0, sp, #8
	ldr	q0, [x0]
	ret
END(overread)

FUNCTION(through)
	stp	x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov	x2, x0
	mov	x0, x1
LABEL(through_call)
	blr	x2
LABEL(through_back)
	ldp	x29, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore x29
	.cfi_restore x30
	ret
END(through)

FUNCTION(read_byte)
	mov	x2, #1
	mov	x8, #SYS_read
LABEL(read_byte_call)
	svc	#0
LABEL(read_byte_back)
	ret
END(read_byte)

FUNCTION(touch)
	adrp	x1, first
	adrp	x2, second
	str	x0, [x1, :lo12:first]
	nop
	ldr	x0, [x1, :lo12:first]
	nop
	nop
	str	w0, [x2, :lo12:second]
	ret
END(touch)

/* On a zero word: an increment, then a swap that fails, a weak one that fails, and one that does not. */
FUNCTION(awkward)
2:	ldxr	x1, [x0]
LABEL(awkward_inside)
	add	x1, x1, #1
	stxr	w2, x1, [x0]
	cbnz	w2, 2b

3:	ldaxr	x1, [x0]
	tbnz	x1, #0, 4f
	stlxr	w2, xzr, [x0]
	cbnz	w2, 3b

4:	ldxr	x1, [x0]
	cbnz	x1, 5f
	stxr	w2, xzr, [x0]

5:	ldxr	x1, [x0]
	cmp	x1, #1
	b.ne	6f
	stxr	w2, xzr, [x0]
6:	ret
END(awkward)

#endif
