/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_ENGINE_H
#define PMK_ENGINE_H

#include "run/pmu.h"
#include "engine/target.h"
#include "region/region.h"
#include "run/run.h"

/* The records of an engine that uses no PMU hold these slots. */
enum pmk_step_slot {
	PMK_STEP_INSTRUCTIONS,
	PMK_STEP_BRANCHES,
	PMK_STEP_COND_BRANCHES,
	PMK_STEP_CALLS,
	PMK_STEP_RETURNS,
	PMK_STEP_TAKEN_BRANCHES,
	PMK_NR_STEP_SLOTS
};

/* What to measure in a run, with every name resolved. Once built, it never changes. */
struct pmk_plan {
	const struct pmk_engine *engine;
	struct pmk_run run;
	struct pmk_region regions[PMK_MAX_REGIONS];

	struct pmk_counters counters;
	uint32_t recorded[PMK_MAX_VALUES]; /* as PMK_A_VALUE; run.annotations has their number */

	const char *cpus; /* such as "0-3,8"; NULL for all */
	bool keeps_to_cpus; /* the target is pmk's own code, which never changes its affinity */
	unsigned int buffer_size; /* for each CPU; 0 for the default */
	uint64_t skip;
	uint64_t passes; /* of each region; 0 for no limit */
	uint64_t every; /* 0 or 1 for each pass */
	bool profile; /* only for an engine that uses no PMU: see decode/profiler.h */

	/* Optional, for slow engines: called a few times a second. */
	void (*progress)(uint64_t passes, uint64_t instructions);
	/* Optional: of something that makes the run slow, but not wrong. */
	void (*warn)(const char *text);
};

/* Whether the passes that were asked for all come before a region's pass number @index. */
static inline bool pmk_plan_is_spent(const struct pmk_plan *plan, uint64_t index)
{
	return plan->passes && index > plan->skip &&
	       (index - plan->skip - 1) / (plan->every ?: 1) >= plan->passes - 1;
}

/* Whether that pass is one to measure. */
static inline bool pmk_plan_selects(const struct pmk_plan *plan, uint64_t index)
{
	return index >= plan->skip && (index - plan->skip) % (plan->every ?: 1) == 0 &&
	       !pmk_plan_is_spent(plan, index);
}

/* A way to count passes. */
struct pmk_engine {
	const char *name;
	/* If not, it counts those of enum pmk_step_slot, and its times mean little. */
	bool uses_pmu;

	/* Optional: says why events can never be exact, while the plan is being built. */
	int (*qualify)(struct pmk_run *run);

	/* Optional: before the target is forked, and after it is closed. */
	int (*prepare)(const struct pmk_plan *plan, struct pmk_target_spec *spec);
	void (*release)(struct pmk_target_spec *spec);

	/*
	 * Arms the triggers, and calls pmk_engine_begin() and pmk_target_release().
	 * Hands records to the sink until the target ends, target->stop_fd becomes
	 * readable or the sink asks to stop. Then lets the target go unharmed, and
	 * fills @outcome. The caller calls sink->end(), and drops the passes that
	 * --slower-than leaves out once it has counted them.
	 */
	int (*run)(const struct pmk_plan *plan, struct pmk_target *target, struct pmk_sink *sink,
		   struct pmk_outcome *outcome);

	struct pmk_engine *next;
};

/* The default, and the head of the list of those that --engine can name. */
extern struct pmk_engine pmk_module_engine;

void pmk_engine_register(struct pmk_engine *engine);

/* Defines and registers a companion's engine. The Makefile looks for it at the start of a line. */
#define PMK_ENGINE(word, ...)                                                        \
	static struct pmk_engine word##_engine = { .name = #word, __VA_ARGS__ };     \
	static void __attribute__((constructor(101))) register_##word##_engine(void) \
	{                                                                            \
		pmk_engine_register(&word##_engine);                                 \
	}

/* Fails, and returns NULL, if none of that name is linked in. */
const struct pmk_engine *pmk_engine_find(const char *name);

/* Writes their names, with @separator between them. */
void pmk_engine_list(char *text, size_t size, const char *separator);

/*
 * Calls any sink->begin() with the plan's run, and with a bit for each enum pmk_noise
 * that the engine measures. That description lasts only for the call.
 */
int pmk_engine_begin(const struct pmk_plan *plan, struct pmk_sink *sink, unsigned int noise);

/* Starts the target of @spec, and runs the plan's engine on it until the target is closed. */
int pmk_engine_run(const struct pmk_plan *plan, const struct pmk_target_spec *spec,
		   struct pmk_sink *sink, struct pmk_outcome *outcome);

#endif /* PMK_ENGINE_H */
