/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_THREAD_H
#define PMK_THREAD_H

#include <linux/pmk_record.h>
#include <linux/sched.h>

#include "arch/arch.h"
#include "cause.h"
#include "pmu/pmu.h"
#include "process.h"
#include "sample.h"
#include "signal.h"
#include "trace/trace.h"

/* The hooks cannot sleep. A failure there is counted as a lost task. */
#define PMK_GFP_HOOK (GFP_ATOMIC | __GFP_NOWARN)

/* One thread's standing with one region. */
struct pmk_pass {
	bool inside; /* even if this pass is not one to measure */
	struct pmk_region *region;
	const unsigned long *points; /* the region's, in the thread's process */
	struct pmk_pass *next_open;
	struct pmk_frame frame;
	u64 nested_in; /* 1 + the index of the last pass that had a call within it */
	unsigned long step_from; /* a trigger here waits at @step_to instead */
	unsigned long step_to; /* or 0; PMK_NOWHERE if it stands aside */
	bool step_alone; /* only one trigger was moved for it */
	bool step_straight; /* the instruction at @step_from is no branch */
	u64 began;

	/* The readings up to which the record has been added to. */
	u32 smis;
	u64 bases[PMK_MAX_SLOTS];

	union {
		struct pmk_pass_record record;
		struct {
			u8 identity[offsetof(struct pmk_pass_record, triggers)];
			u64 tallies[1 + PMK_NR_NOISE +
				    PMK_MAX_SLOTS]; /* to the end of the counts */
		};
	};

	struct pmk_causes causes;
};

/* A followed thread. Its CPU's lock protects it while it runs; otherwise it rests. */
struct pmk_thread {
	struct task_struct *task;
	struct pmk_process *process; /* NULL while it waits for its exec */
	u32 pid;
	u32 tid;
	int last_cpu;

	/* Several triggers can share a trap, which counts once. */
	u32 trap_triggers;
	unsigned long trap_ip;

	u64 counts[PMK_MAX_SLOTS]; /* its counters, as last read */
	struct pmk_pass *open; /* the passes that are being measured */

	struct pmk_signals signals;
	struct pmk_sampler sampler;
	struct pmk_tracer tracer;
	struct pmk_timeline timeline;

	struct hlist_node node;
	struct rcu_head rcu;
	struct pmk_pass passes[]; /* by region */
};

/* For hooks, which RCU waits for. */
struct pmk_thread *pmk_thread_find(const struct task_struct *task);
/* The same, but only if it is to be measured now. */
struct pmk_thread *pmk_thread_find_active(const struct task_struct *task);

/* Follows the threads of @task's process, or only @task from its next exec. */
int pmk_threads_attach(struct task_struct *task, struct mm_struct *mm, bool on_exec);
/* Ends every pass, and frees every thread. The hooks must be gone. */
void pmk_threads_release(void);

/* What the current task, which is @thread or @parent, has done. */
void pmk_thread_forked(struct pmk_thread *parent, struct task_struct *child);
void pmk_thread_execed(struct pmk_thread *thread);
void pmk_thread_exited(struct pmk_thread *thread);

#endif /* PMK_THREAD_H */
