/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_SAMPLE_H
#define PMK_SAMPLE_H

#include <linux/pmk.h>
#include <linux/ptrace.h>

struct pmk_cpu;
struct pmk_thread;

/* A thread's part in sampling. */
struct pmk_sampler {
	bool sampling; /* region 0's pass is open */
	u64 period; /* the one in force */

	/* The pass's tallies at the last sample. */
	u64 triggers;
	u64 syscalls;
	u64 counts[PMK_MAX_SLOTS];

	unsigned int interrupts;
	struct pt_regs regs; /* at a recent one */
};

/* From the leader's interrupt. Returns whether a thread of ours is running. */
bool pmk_sample_overflow(struct pt_regs *regs);

/* The caller of the rest holds the lock. Whether @cpu has loaded @thread does not matter. */
void pmk_sample_begin(struct pmk_cpu *cpu, struct pmk_thread *thread);
void pmk_sample_end(struct pmk_cpu *cpu, struct pmk_thread *thread);
/* Before a thread's counters are started, and after they are stopped and read. */
void pmk_sample_load(struct pmk_thread *thread);
void pmk_sample_unload(struct pmk_cpu *cpu);

/* Takes the sample whose interrupt found @cpu locked. */
void pmk_sample_deferred(struct pmk_cpu *cpu);

#endif /* PMK_SAMPLE_H */
