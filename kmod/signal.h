/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_SIGNAL_H
#define PMK_SIGNAL_H

#include <linux/ptrace.h>

#define PMK_MAX_NESTED_SIGNALS 4

struct pmk_cpu;

/* Where a signal found a thread. */
struct pmk_interruption {
	unsigned long ip;
	unsigned long sp;
	unsigned long stepping; /* a bit for each region that was stepping over that instruction */
};

struct pmk_signals {
	/* The alternate stack, which SS_AUTODISARM hides from on_sig_stack() in a handler. */
	unsigned long stack;
	size_t stack_size;

	unsigned int depth; /* handlers that have not returned, and perhaps never will */
	struct pmk_interruption interruptions[PMK_MAX_NESTED_SIGNALS];
};

/* The loaded thread is about to run a handler, or has left one. The caller holds the lock. */
void pmk_signal_enter(struct pmk_cpu *cpu, struct pt_regs *regs);
void pmk_signal_return(struct pmk_cpu *cpu, struct pt_regs *regs);

static inline bool pmk_on_signal_stack(const struct pmk_signals *signals, unsigned long sp)
{
	return sp - signals->stack - 1 < signals->stack_size;
}

#endif /* PMK_SIGNAL_H */
