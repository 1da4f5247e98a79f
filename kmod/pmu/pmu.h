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
 * cleared is seen to run backwards.
 */
#define PMK_COUNT_ORIGIN BIT_ULL(45)

/* A thread's running totals. While it runs, the counters hold their low bits. */
struct pmk_counts {
	u64 smis;
	u64 slots[PMK_MAX_SLOTS];
};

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
	u64 config_mask; /* the selector bits that a session may set */
	struct cpumask cpus;
};

/* A PMU that the session holds. */
struct pmk_pmu_cpu {
	const struct pmk_counter_set *set; /* NULL if it holds none here */
	bool counts_smis;
	u32 smis; /* as last read */
	struct perf_event *placeholder;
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
	void (*start)(struct pmk_pmu_cpu *pmu, const struct pmk_counts *counts);
	void (*stop)(struct pmk_pmu_cpu *pmu);
	/* Optional: the switch to @task, still to come, may undo what start() did. */
	bool (*switch_clears_counters)(const struct task_struct *task);
	/* Returns hazards, if the registers are not as start() left them. */
	unsigned int (*verify)(const struct pmk_pmu_cpu *pmu);

	/* Gives the running leader its new total. */
	void (*reload_leader)(struct pmk_pmu_cpu *pmu, const struct pmk_counts *counts);
	/* On x86, where NMIs are shared with perf. */
	void (*clear_overflows)(struct pmk_pmu_cpu *pmu);

	/* Optional. @held says whether the session will hold the PMU. */
	bool (*can_count_smis)(bool held);
	u32 (*read_smis)(const struct pmk_pmu_cpu *pmu);
};

/* The machine's PMU. The session mutex protects changes; core types are only ever added. */
struct pmk_pmu {
	const struct pmk_pmu_ops *ops; /* NULL if there is none */
	unsigned long quirks; /* a bit for each row of ops->quirks that applies */
	unsigned int nr_core_types;
	struct pmk_core_type core_types[PMK_MAX_CORE_TYPES];
};

extern struct pmk_pmu pmk_pmu;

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

int pmk_pmu_add_counter(struct pmk_counter_set *set, unsigned int core_type,
			const struct pmk_counter *counter, struct netlink_ext_ack *extack);

/* From the CPU concerned, which may sleep. Releasing is always safe. */
int pmk_pmu_claim(struct pmk_pmu_cpu *pmu, unsigned int cpu, const struct pmk_counter_set *set,
		  struct netlink_ext_ack *extack);
void pmk_pmu_release(struct pmk_pmu_cpu *pmu);

/* The caller of the rest holds the CPU's lock. Those with a result return hazards. */
void pmk_pmu_start(struct pmk_pmu_cpu *pmu, const struct pmk_counts *counts,
		   const struct task_struct *task);
unsigned int pmk_pmu_stop(struct pmk_pmu_cpu *pmu, struct pmk_counts *counts);

#define for_each_counter(counter, set)                                                      \
	for ((counter) = (set)->counters; (counter) < (set)->counters + (set)->nr_counters; \
	     (counter)++)

static inline bool pmk_pmu_has_quirk(unsigned int row)
{
	return pmk_pmu.quirks & BIT(row);
}

/* Brings the slots of @counts up to date, from a PMU that is held. */
static __always_inline unsigned int pmk_pmu_read_slots(const struct pmk_pmu_cpu *pmu,
						       struct pmk_counts *counts)
{
	const struct pmk_counter_set *set = pmu->set;
	const struct pmk_counter *counter, *end = set->counters + set->nr_counters;
	u64 mask = set->width_mask, gains = 0;

	for (counter = set->counters; counter < end; counter++) {
		u64 gain = (pmk_counter_read(counter) - counts->slots[counter->slot]) & mask;

		counts->slots[counter->slot] += gain;
		gains |= gain;
	}
	/* No counter runs through half its range between two readings. */
	return gains > mask / 2 ? PMK_HAZARD_TAMPERED : 0;
}

static __always_inline unsigned int pmk_pmu_read(struct pmk_pmu_cpu *pmu, struct pmk_counts *counts)
{
	if (pmu->counts_smis) {
		u32 smis = pmk_pmu.ops->read_smis(pmu);

		counts->smis += smis - pmu->smis;
		pmu->smis = smis;
	}
	return pmu->set ? pmk_pmu_read_slots(pmu, counts) : 0;
}

/* After pmk_pmu_read(). Repairs what it finds, for the sake of later passes. */
static __always_inline unsigned int pmk_pmu_verify(struct pmk_pmu_cpu *pmu,
						   const struct pmk_counts *counts)
{
	unsigned int hazards = pmu->set ? pmk_pmu.ops->verify(pmu) : 0;

	if (unlikely(hazards))
		pmk_pmu.ops->start(pmu, counts);
	return hazards;
}

#endif /* PMK_PMU_H */
