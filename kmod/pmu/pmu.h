/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_PMU_H
#define PMK_PMU_H

#include <linux/cpumask.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/netlink.h>
#include <linux/perf_event.h>
#include <linux/pmk.h>
#include <linux/pmk_record.h>

/*
 * A thread's counters start here and not at 0, so that one that somebody has
 * cleared is seen to run backwards. A narrow, preset or leading one cannot.
 */
#define PMK_COUNT_ORIGIN BIT_ULL(45)

struct pmk_counter {
	/* As enum pmk_counter_attr describes them. */
	unsigned int slot;
	unsigned int number;
	unsigned int modes;
	u64 config;
	u64 extra;
	bool interrupts;

	/* The back end's translation. */
	u32 read_index;
	u32 count_reg;
	u32 control_reg; /* 0 if it has none of its own */
	u32 extra_reg; /* likewise */
	u64 control;
};

/* A session's counters on one core type. */
struct pmk_counter_set {
	unsigned int nr_counters;
	u64 width_mask;
	u64 register_mask; /* may be wider */
	u64 numbers; /* a bit for each counter */
	bool counts_kernel;
	bool user_reads;
	const struct pmk_counter *leader; /* the one that interrupts, if any */
	u64 granule; /* what its period must be a multiple of, or 0 */
	u64 fixed_control;
	u64 fixed_mask;
	struct pmk_counter counters[PMK_MAX_SLOTS];
};

/* As enum pmk_core_type_attr describes it. */
struct pmk_core_type {
	u32 id;
	unsigned int version;
	unsigned int width;
	u64 counters;
	u64 reserved;
	u64 events;
	unsigned int register_width; /* if that is more than @width */
	u64 config_mask; /* the selector bits that a session may set */
	struct cpumask cpus;
};

/* A register, some of whose bits must keep their value. */
struct pmk_check {
	u32 reg;
	u32 hazard;
	u64 mask;
	u64 value;
};

/* One CPU's PMU, in a session. All zeros if the session holds none here. */
struct pmk_pmu_cpu {
	const struct pmk_counter_set *set;
	unsigned int hazards; /* that every pass has here */

	/* What a trap needs, laid out to be quick. */
	unsigned long nr_slots;
	u64 mask;
	u32 smi_reg; /* 0 if SMIs are not counted */
	u32 read_indexes[PMK_MAX_SLOTS];
	bool may_be_cleared; /* by perf, and not be seen to run backwards */
	struct pmk_check checks[PMK_MAX_SLOTS + 4]; /* ended by a reg of 0 */

	struct perf_event *placeholder;
	u64 placeholder_control; /* where we read its counter too */
	struct hrtimer poll_timer;
	struct irq_work after_switch;

	/* As found, to be put back. */
	u64 saved_control[PMK_MAX_SLOTS];
	u64 saved_extra[PMK_MAX_SLOTS];
	u64 saved_private;
};

/* Something that some CPUs do and should not. A table of them ends with an empty row. */
struct pmk_quirk {
	const char *description; /* the vendor's name for it, and what the module does */
	bool (*applies)(void);
};

/* All but detect() and encode() run on the CPU concerned, with interrupts off. */
struct pmk_pmu_ops {
	const char *name;
	const struct pmk_quirk *quirks;

	bool (*detect)(void);
	/* Returns false if this CPU's PMU is of no use. */
	bool (*describe)(struct pmk_core_type *type);
	/* Fills in the translation, and the set's shared parts. */
	int (*encode)(struct pmk_counter_set *set, struct pmk_counter *counter,
		      struct netlink_ext_ack *extack);
	/* Optional: changes the placeholder, which counts cycles by default. */
	perf_overflow_handler_t (*choose_placeholder)(struct perf_event_attr *attr,
						      const struct pmk_counter_set *set);

	/* Perf has been shut out. Refuses if somebody else uses the counters. */
	int (*claim)(struct pmk_pmu_cpu *pmu, struct netlink_ext_ack *extack);
	void (*release)(struct pmk_pmu_cpu *pmu);
	/* Programs everything: idle, suspend or a stranger may have changed anything. */
	void (*start)(struct pmk_pmu_cpu *pmu, const u64 *counts);
	/* Like release(), it leaves alone a counter that has become somebody else's. */
	void (*stop)(struct pmk_pmu_cpu *pmu);
	/* Optional: the switch to @task, still to come, may undo what start() did. */
	bool (*switch_clears_counters)(const struct task_struct *task);

	/* Gives the running leader its new count. */
	void (*reload_leader)(struct pmk_pmu_cpu *pmu, const u64 *counts);
	/* On x86, where NMIs are shared with perf. */
	void (*clear_overflows)(struct pmk_pmu_cpu *pmu);

	/* Optional. @held says whether the session will hold the PMU. */
	bool (*can_count_smis)(bool held);
	u32 (*smi_register)(const struct pmk_pmu_cpu *pmu);
};

/* The machine's PMU. The session mutex protects changes; core types are only ever added. */
struct pmk_pmu {
	const struct pmk_pmu_ops *ops; /* NULL if there is none */
	unsigned long quirks; /* a bit for each row of ops->quirks that applies */
	unsigned int nr_core_types;
	struct pmk_core_type core_types[PMK_MAX_CORE_TYPES];
};

extern struct pmk_pmu pmk_pmu;

/* Each has pmk_counter_read(), pmk_pmu_read_smis(), pmk_pmu_was_cleared() and pmk_pmu_verify(). */
#ifdef CONFIG_X86_64
#include "pmu/x86.h"
#else
#include "pmu/armv8.h"
#endif

void pmk_pmu_init(void);
/* Looks at the online CPUs that it has not seen yet. */
void pmk_pmu_survey(void);
/* An index, or negative if that CPU has no known PMU. */
int pmk_pmu_core_type(unsigned int cpu);
bool pmk_pmu_counts_smis(bool held);
/* For the passes on a CPU whose counters the session lacks, or has lost. */
unsigned int pmk_pmu_unheld_hazards(void);

int pmk_pmu_add_counter(struct pmk_counter_set *set, unsigned int core_type,
			const struct pmk_counter *counter, struct netlink_ext_ack *extack);

/* From the CPU concerned, which may sleep. Releasing is always safe. */
int pmk_pmu_claim(struct pmk_pmu_cpu *pmu, unsigned int cpu, const struct pmk_counter_set *set,
		  struct netlink_ext_ack *extack);
void pmk_pmu_release(struct pmk_pmu_cpu *pmu);

/* Under the CPU's lock. The counters go on from @counts, which are @task's. */
void pmk_pmu_start(struct pmk_pmu_cpu *pmu, const u64 *counts, const struct task_struct *task);

#define for_each_counter(counter, set)                                                      \
	for ((counter) = (set)->counters; (counter) < (set)->counters + (set)->nr_counters; \
	     (counter)++)

/*
 * Perf evicts the placeholder for an older pinned event that is enabled later.
 * From then on the counters are not ours to start.
 */
static inline bool pmk_pmu_is_held(const struct pmk_pmu_cpu *pmu)
{
	return pmu->set && pmu->placeholder->state == PERF_EVENT_STATE_ACTIVE;
}

static inline bool pmk_pmu_has_quirk(unsigned int row)
{
	return pmk_pmu.quirks & BIT(row);
}

static __always_inline void pmk_pmu_read(const struct pmk_pmu_cpu *pmu, u64 *counts)
{
	unsigned long slot;

	for (slot = pmu->nr_slots; slot; slot--)
		counts[slot - 1] = pmk_counter_read(pmu->read_indexes[slot - 1]);
}

static __always_inline u64 pmk_pmu_gain(const struct pmk_pmu_cpu *pmu, u64 from, u64 to)
{
	return (to - from) & pmu->mask;
}

/* No counter runs through half its range between two readings, so it ran backwards. */
static __always_inline unsigned int pmk_pmu_judge_gain(const struct pmk_pmu_cpu *pmu, u64 gain)
{
	return unlikely(gain > pmu->mask / 2) ? PMK_HAZARD_TAMPERED : 0;
}

/* Adds to @sums what the counters have gained since @bases. Returns hazards. */
static __always_inline unsigned int pmk_pmu_add_gains(const struct pmk_pmu_cpu *pmu,
						      const u64 *bases, u64 *sums)
{
	unsigned long slot;
	u64 gains = 0;

	for (slot = pmu->nr_slots; slot; slot--) {
		u64 gain = pmk_pmu_gain(pmu, bases[slot - 1],
					pmk_counter_read(pmu->read_indexes[slot - 1]));

		sums[slot - 1] += gain;
		gains |= gain;
	}
	return pmk_pmu_judge_gain(pmu, gains);
}

#endif /* PMK_PMU_H */
