/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_PROCESS_H
#define PMK_PROCESS_H

#include <linux/pmk_record.h>
#include <linux/refcount.h>

#include "session.h"

/* Where the regions lie in one address space. Its threads share it. */
struct pmk_process {
	unsigned long points[PMK_MAX_REGIONS][PMK_NR_POINTS]; /* or PMK_NOWHERE */
	refcount_t refcount;
};

/* Executable memory. */
struct pmk_mapping {
	struct file *file; /* or NULL */
	unsigned long start;
	unsigned long length;
	u64 offset;
	bool fixed;
	bool is_vdso;
};

/* A copy of @parent or, if that is NULL, one with no file mapped. */
struct pmk_process *pmk_process_create(const struct pmk_process *parent, gfp_t gfp);
void pmk_process_put(struct pmk_process *process);

/* Would it take CAP_SYS_PTRACE to look into it, even for its own user? */
bool pmk_process_is_private(struct task_struct *task, struct mm_struct *mm);

/* Finds the points in all of @mm, whose mmap lock the caller holds. */
void pmk_process_scan(struct pmk_process *process, struct task_struct *task, struct mm_struct *mm);

/* A task has mapped or unmapped memory. True if a point has moved. */
bool pmk_process_map(struct pmk_process *process, struct task_struct *task,
		     const struct pmk_mapping *mapping);
bool pmk_process_unmap(struct pmk_process *process, unsigned long start, unsigned long length);

/* Writes a PMK_RECORD_FORK or PMK_RECORD_EXEC, if the session wants them. */
void pmk_process_report(enum pmk_record_type type, struct task_struct *task, pid_t parent_pid);

#endif /* PMK_PROCESS_H */
