/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_SESSION_H
#define PMK_SESSION_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/cpumask.h>
#include <linux/netlink.h>
#include <linux/pmk.h>

#include "pmu/pmu.h"

/* Which of a region's points, and which of its triggers. */
enum pmk_role {
	PMK_START,
	PMK_END,
	PMK_NR_POINTS,
	PMK_SPARE = PMK_NR_POINTS, /* an execute trigger for the architecture's needs */
	PMK_NR_ROLES
};

/* As enum pmk_point_attr describes it. */
struct pmk_point {
	struct file *file;
	u64 offset;
	unsigned long address;
	enum pmk_access access;
	unsigned int length;
};

struct pmk_region {
	enum pmk_region_kind kind;
	struct pmk_point points[PMK_NR_POINTS];
	bool has_end;
	bool in_kernel;
	unsigned int nr_triggers;
	bool exhausted; /* every pass that was asked for has begun */
	atomic64_t arrivals ____cacheline_aligned;
};

/*
 * There is one PMU to own, so there is one session. netlink.c's mutex
 * serialises changes; the hooks read what is constant while they are attached.
 */
struct pmk_session {
	unsigned int flags;
	unsigned int nr_regions;
	unsigned int nr_slots;
	bool plain; /* one region, whose every pass is counted and nothing more */
	bool counts_smis;
	bool stopped;
	u64 skip;
	u64 passes;
	u64 every;
	u64 slower_than;
	u64 sample_period;
	u64 sample_granule; /* the leader counts down from a multiple of this, and at least two */
	u64 presets[PMK_MAX_SLOTS];
	size_t buffer_size;
	struct pmk_buffer *buffer;
	struct pmk_region regions[PMK_MAX_REGIONS];
	struct pmk_counter_set counter_sets[PMK_MAX_CORE_TYPES];
	struct cpumask pmu_cpus;

	/* The owner's view and rights, as they were at open. */
	struct pid_namespace *pid_ns;
	const struct cred *cred;
	bool is_admin;
	bool may_follow_any_task;
	bool may_see_kernel;

	atomic64_t lost_tasks;
	atomic64_t denied_tasks;
	unsigned long placed;
};

extern struct pmk_session pmk_session;

/* Starts the session that pmk_config_parse() described. */
int pmk_session_open(struct netlink_ext_ack *extack);
int pmk_session_attach(pid_t pid, bool on_exec, struct netlink_ext_ack *extack);
void pmk_session_stop(void);
void pmk_session_close(void);

#endif /* PMK_SESSION_H */
