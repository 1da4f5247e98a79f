/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_CAUSE_H
#define PMK_CAUSE_H

#include <linux/pmk_record.h>
#include <linux/sched.h>

/* An interrupt, in a softirq, with one to spare. */
#define PMK_MAX_NESTING 3

struct pmk_pass;
struct pmk_thread;

/* Something that keeps a thread from its own work. */
struct pmk_culprit {
	enum pmk_cause_kind kind;
	u32 id;
	const char *name; /* NULL for a kind that has one row, whatever the id */
};

/* What is keeping a thread from its work now, and since when. */
struct pmk_timeline {
	u64 since;
	unsigned int depth;
	struct pmk_culprit nested[PMK_MAX_NESTING];

	/* While it is off its CPU. Its waker writes @woken. */
	struct pmk_culprit absence;
	char rival_name[TASK_COMM_LEN];
	u64 woken;

	u64 nmi_ns; /* a running total, written in NMIs */
	unsigned int frequency_changes; /* of its CPU, when last seen */
};

/* What has disturbed one pass. */
struct pmk_causes {
	unsigned int count;
	u64 nmi_ns; /* the timeline's, when the pass began */
	struct pmk_cause rows[PMK_MAX_CAUSES];
};

/* Detaching is safe after a failure too. */
int pmk_causes_attach(void);
void pmk_causes_detach(void);

/* The caller of the rest holds the CPU's lock. */
void pmk_causes_begin(struct pmk_thread *thread, struct pmk_pass *pass);
/* While it is still open: adds what its noise tells. */
void pmk_causes_end(struct pmk_thread *thread, struct pmk_pass *pass);

void pmk_causes_interrupt(struct pmk_thread *thread, const struct pmk_culprit *culprit);
void pmk_causes_resume(struct pmk_thread *thread);
void pmk_causes_switch_out(struct pmk_thread *thread, struct task_struct *next, bool preempted);
void pmk_causes_switch_in(struct pmk_thread *thread, const struct task_struct *prev);

#endif /* PMK_CAUSE_H */
