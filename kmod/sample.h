/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_SAMPLE_H
#define PMK_SAMPLE_H

#include <linux/ptrace.h>

#include "pmu/pmu.h"

struct pmk_cpu;
struct pmk_thread;

/* A thread's part in sampling. */
struct pmk_sampler {
	bool sampling; /* region 0's pass is open */
	u64 period; /* the one in force */

	/* At the last sample. */
	u64 traps;
	u64 syscalls;
	struct pmk_counts counts;
	struct pt_regs regs;
};

/* From the leader's interrupt. Returns whether a thread of ours is running. */
bool pmk_sample_overflow(struct pt_regs *regs);

/* The caller of the rest holds the lock. Whether @cpu has loaded @thread does not matter. */
void pmk_sample_begin(struct pmk_cpu *cpu, struct pmk_thread *thread);
void pmk_sample_end(struct pmk_cpu *cpu, struct pmk_thread *thread);
/* Before @thread's counters are started. */
void pmk_sample_load(struct pmk_thread *thread);

/* Takes the sample whose interrupt found @cpu locked. */
void pmk_sample_deferred(struct pmk_cpu *cpu);

#endif /* PMK_SAMPLE_H */
