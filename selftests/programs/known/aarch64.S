/* SPDX-License-Identifier: GPL-2.0-only */
/* Regions with known answers. In a body, x9 has the rounds left and x10 the data. */
#ifdef __aarch64__
#include "known.h"

	.arch	armv8.1-a

.macro end_rounds name
	subs	x9, x9, #1
	b.ne	\name\()_body
	b	region_end
	end_function \name\()_body
.endm

/* Two instructions. */
.macro system_call number
	mov	x8, #\number
	svc	#0
.endm

/* Triggers go on this page alone: QEMU is slow on a page with a breakpoint. */
	.text
	.balign	4096
function region
	mov	x9, x0
	mov	x10, x1
	br	x2
label region_end
	ret
end_function region

answer straight, straight, 0, "5, 0, 0", "0, 0, 0"
function straight
	mov	x1, #0x1234
	adds	x1, x1, x0
	mul	x1, x1, x1
	csel	x0, x0, x1, mi
	nop
label straight_end
	ret
end_function straight

answer loop_head, loop_head, 0, "0, 0, 0", "2, 1, 1"
function loop_head
	subs	x0, x0, #1
	b.ne	loop_head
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
rounds runs, 1, 0, 0
	ldr	w0, [x10], #4
1:	subs	w0, w0, #1
	b.ne	1b
end_rounds runs

rounds calls, 11, 8, 2
	mov	x11, x30
	bl	leaf
	adr	x0, tail
	blr	x0
	cbnz	xzr, 1f
	tbz	xzr, #0, 1f
	udf	#0
1:	b	2f
tail:	b	leaf
leaf:	ret
2:	mov	x30, x11
end_rounds calls

rounds faults, 2, 0, 0
	strb	w9, [x10]
	add	x10, x10, #STRIDE
end_rounds faults

rounds syscalls, 2, 0, 0
	system_call __NR_getppid
end_rounds syscalls

/* Four here, the handler's return, and two in the restorer. */
rounds signals, 7, 1, 0
	ldr	w0, [x10]
	mov	x1, #KNOWN_SIGNAL
	system_call __NR_kill
end_rounds signals

/* The instruction that faults never retires. Its handler and the restorer do. */
rounds illegal, 6, 1, 0
	udf	#0
end_rounds illegal

/* The nearest thing to a string instruction: one store that faults in its middle. */
rounds strings, 3, 0, 0
	add	x10, x10, #STRIDE
	sub	x0, x10, #24
	st1	{v0.16b, v1.16b, v2.16b}, [x0]
end_rounds strings

rounds sleep, 4, 0, 0
	mov	x0, x10
	mov	x1, #0
	system_call __NR_nanosleep
end_rounds sleep

rounds migrate, 9, 0, 0
	mov	x0, #0
	mov	x1, #CPU_MASK_SIZE
	mov	x2, x10
	system_call __NR_sched_setaffinity
	mov	x0, #0
	add	x2, x2, x1
	system_call __NR_sched_setaffinity
end_rounds migrate

/* Writes a byte to standard output, then waits for one on standard input. */
rounds handshake, 8, 0, 0
	mov	x0, #1
	mov	x1, x10
	mov	x2, #1
	system_call __NR_write
	mov	x0, #0
	system_call __NR_read
end_rounds handshake

/* Opens a perf event and closes it. Meanwhile Linux lets user mode read the counters. */
rounds own_counter, 9, 0, 0
	mov	x0, x10
	mov	x1, #0
	mov	x2, #-1
	mov	x3, #-1
	mov	x4, #0
	system_call __NR_perf_event_open
	system_call __NR_close
end_rounds own_counter

rounds contended, 1, 0, 0
	stadd	x9, [x10]
end_rounds contended

rounds float, 3, 0, 0
	scvtf	d0, x9
	fsqrt	d1, d0
	fdiv	d0, d0, d1
end_rounds float

function skip_instruction
	ldr	x0, [x2, #UCONTEXT_PC]
	add	x0, x0, #4
	str	x0, [x2, #UCONTEXT_PC]
label just_return
	ret
end_function skip_instruction

function restorer
	system_call __NR_rt_sigreturn
end_function restorer

#endif /* __aarch64__ */
