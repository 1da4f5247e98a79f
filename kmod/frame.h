/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_FRAME_H
#define PMK_FRAME_H

#include "cpu.h"
#include "thread.h"

/*
 * At a function's start, inside @pass: is this a call within the call, or a
 * jump back to the start? Both belong to the outermost call.
 */
bool pmk_frame_continues(const struct pmk_thread *thread, struct pmk_pass *pass,
			 struct pt_regs *regs);

/* Is @sp on the stack of a signal or an interrupt that came during @pass's call? */
bool pmk_frame_is_interrupted(const struct pmk_thread *thread, const struct pmk_pass *pass,
			      unsigned long sp);

/* Ends the calls that the loaded thread has left. The caller holds the CPU's lock. */
void pmk_frames_check(struct pmk_cpu *cpu, unsigned long sp);

#endif /* PMK_FRAME_H */
