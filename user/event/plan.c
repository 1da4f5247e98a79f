// SPDX-License-Identifier: GPL-2.0-only
/* From a list of events to the slots, counters and rules of a run. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "event/event.h"
#include "event/metrics.h"
#include "event/quirks.h"
#include "event/schedule.h"
#include "event/selector.h"
#include "run/formula.h"
#include "base/parse.h"
#include "base/text.h"

/* The events of one run. A set of events has a bit for each. */
struct group {
	struct pmk_slots slots;
	uint32_t events;
	int slot_of[PMK_MAX_EVENTS];
};

struct planner {
	struct pmk_cpu cpu; /* with only the counters that this run may use */
	unsigned int flags;

	struct pmk_event_names names;
	struct pmk_event events[PMK_MAX_EVENTS];
	struct pmk_event far; /* on no core type if the CPU lacks it */

	unsigned int nr_groups;
	struct group groups[PMK_MAX_PARTS];
	unsigned int nr_sets;
	uint32_t sets[2 * PMK_MAX_METRICS]; /* to keep together, as far as they fit */
	uint32_t common; /* the bit of the event that each group should have, or 0 */
};

static int find_slot(const struct pmk_slots *group, const struct pmk_event *event)
{
	for (unsigned int slot = 0; slot < group->nr_slots; slot++)
		if (pmk_events_equal(group->slots[slot], event))
			return (int)slot;
	return PMK_NO_SLOT;
}

static int take_slot(struct pmk_slots *group, const struct pmk_event *event, bool share)
{
	int slot = share ? find_slot(group, event) : PMK_NO_SLOT;

	if (slot != PMK_NO_SLOT || group->nr_slots == PMK_MAX_SLOTS)
		return slot;
	group->slots[group->nr_slots] = event;
	return (int)group->nr_slots++;
}

/* Adds @events to group @number, with far branches if they need them, or changes nothing. */
static bool try_group(struct planner *planner, uint32_t events, unsigned int number)
{
	struct pmk_counter counters[PMK_MAX_SLOTS * PMK_MAX_CORE_TYPES];
	struct group group = planner->groups[number];

	for (uint32_t left = events & ~group.events; left; left &= left - 1) {
		unsigned int index = __builtin_ctz(left);
		const struct pmk_event *event = &planner->events[index];

		group.slot_of[index] = take_slot(&group.slots, event,
						 !(planner->flags & PMK_EVENTS_SAMPLE));
		if (group.slot_of[index] == PMK_NO_SLOT)
			return false;
		if (pmk_event_rule(event, &planner->cpu) != PMK_RULE_RAW &&
		    take_slot(&group.slots, &planner->far, true) == PMK_NO_SLOT)
			return false;
	}
	if (pmk_schedule(&group.slots, &planner->cpu, counters) < 0)
		return false;
	group.events |= events;
	planner->groups[number] = group;
	return true;
}

static int refuse_crowd(const struct planner *planner, const struct pmk_event *event)
{
	const struct pmk_slots *group = &planner->groups[0].slots;
	bool corrects = pmk_event_rule(event, &planner->cpu) != PMK_RULE_RAW;
	char rivals[600] = "";

	for (unsigned int slot = 0; slot < group->nr_slots; slot++) {
		if (group->slots[slot] == &planner->far)
			corrects = true;
		else
			pmk_append(rivals, sizeof(rivals), "%s%s", *rivals ? ", " : "",
				   group->slots[slot]->name);
	}
	return pmk_fail("no counter that can count '%s' is left beside %s%s; drop an event%s",
			event->name, rivals,
			corrects ? " and the far branches that pmk corrects with" : "",
			planner->flags & PMK_EVENTS_SAMPLE ? "" : ", or use --multi-run");
}

/* Returns false if @events do not even fit in a group of their own. */
static bool place_together(struct planner *planner, uint32_t events)
{
	unsigned int number;

	for (number = 0; number < planner->nr_groups; number++)
		if ((planner->groups[number].events & events) == events)
			return true;
	for (number = 0; number < planner->nr_groups; number++)
		if (try_group(planner, events | planner->common, number))
			return true;
	if (number == PMK_MAX_PARTS || (!try_group(planner, events | planner->common, number) &&
					!try_group(planner, events, number)))
		return false;
	planner->nr_groups++;
	return true;
}

static int place_event(struct planner *planner, unsigned int index)
{
	const struct pmk_event *event = &planner->events[index];

	if (event->software && planner->flags & PMK_EVENTS_SAMPLE)
		return pmk_fail("'%s' cannot be sampled, as no counter counts it; drop it",
				event->name);
	if (!event->software && !place_together(planner, BIT(index)))
		return pmk_fail(
			"this CPU has no free counter that can count '%s'; 'pmk info' shows the counters",
			event->name);
	if (planner->nr_groups > 1 && !(planner->flags & PMK_EVENTS_MULTI_RUN))
		return refuse_crowd(planner, event);
	return 0;
}

/* A metric whose events cannot all be counted at once takes them from several runs. */
static int place_events(struct planner *planner)
{
	uint32_t counted = 0;

	memset(planner->groups, 0, sizeof(planner->groups));
	planner->nr_groups = 0;
	for (unsigned int i = 0; i < planner->names.count; i++)
		counted |= planner->events[i].software ? 0 : BIT(i);
	for (unsigned int i = 0; planner->flags & PMK_EVENTS_MULTI_RUN && i < planner->nr_sets; i++)
		if (planner->sets[i] & counted)
			place_together(planner, planner->sets[i] & counted);
	for (unsigned int i = 0; i < planner->names.count; i++)
		if (BIT(i) != planner->common && place_event(planner, i))
			return -1;
	planner->nr_groups = MAX(planner->nr_groups, 1);
	return 0;
}

/* Makes @text the last event and the common one, if the CPU has it. */
static void add_common(struct planner *planner, const char *text)
{
	unsigned int index = planner->names.count;

	if (index == PMK_MAX_EVENTS ||
	    pmk_event_parse(&planner->events[index], text, &planner->cpu, false))
		return;
	snprintf(planner->names.names[planner->names.count++], PMK_MAX_EVENT_NAME, "%s", text);
	planner->common = BIT(index);
}

static void choose_exact_common(struct planner *planner)
{
	char why[PMK_MAX_WHY];

	for (unsigned int i = planner->names.count; i--;)
		if (pmk_event_can_be_exact(&planner->events[i], &planner->cpu, why))
			planner->common = BIT(i);
	if (!planner->common)
		add_common(planner, pmk_portables[PMK_KIND_INSTRUCTIONS].name);
}

static int make_groups(struct planner *planner)
{
	if (place_events(planner))
		return -1;
	if (planner->nr_groups == 1 || !(planner->flags & PMK_EVENTS_CHECK_GROUPS))
		return 0;
	choose_exact_common(planner);
	if (place_events(planner))
		return -1;
	return planner->common ? place_event(planner, __builtin_ctz(planner->common)) : 0;
}

static int prepare_leader(struct planner *planner, uint64_t period)
{
	const struct pmk_event *leader = &planner->events[0];

	if (period > PMK_MAX_SAMPLE_PERIOD)
		return pmk_fail("the period is too long; give at most %d", PMK_MAX_SAMPLE_PERIOD);
	for (unsigned int type = 0; type < planner->cpu.nr_types; type++) {
		enum pmk_core core = planner->cpu.models[type]->core;
		uint64_t config = leader->encodings[type].config;

		if (pmk_check_period(core, config, period))
			return pmk_fail("event '%s': %s", leader->name, pmk_error());
		/* The module borrows the interrupt from a perf event, which needs a counter. */
		if (core & PMK_ARM && config != ARM_CYCLES)
			planner->cpu.types[type].counters &= ~BIT(0);
	}
	return 0;
}

/* Where the event can be exact on some core types only, the passes on the others are set apart. */
static int judge_core_types(struct pmk_run *run, const struct planner *planner, unsigned int index)
{
	const struct pmk_cpu *cpu = &planner->cpu;
	struct pmk_event event = planner->events[index];
	unsigned int types = event.core_types & ~cpu->idle_types, *probed;
	char whys[PMK_MAX_CORE_TYPES][PMK_MAX_WHY];

	if (pmk_event_kind(&event, cpu) == PMK_KIND_OTHER)
		return 0;
	probed = &run->events[index].probed_types;
	for (unsigned int type = 0; type < cpu->nr_types; type++) {
		event.core_types = BIT(type);
		if (types & BIT(type) && pmk_event_can_be_exact(&event, cpu, whys[type]))
			*probed |= BIT(type);
	}
	for (unsigned int type = 0; *probed && type < cpu->nr_types; type++) {
		const struct pmk_caveat caveat = {
			.events = BIT(index),
			.core_types = BIT(type),
			.regions = PMK_ALL_REGIONS,
			.witness_slot = PMK_NO_SLOT,
			.uncorrected = !(planner->far.core_types & BIT(type)),
		};

		if (types & ~*probed & BIT(type) && pmk_run_add_caveat(run, &caveat, whys[type]))
			return -1;
	}
	return 0;
}

/* AMD counts SMIs only while the module holds the PMU, which takes some event. */
static void hold_pmu_for_smis(const struct pmk_run *run, struct planner *planner,
			      unsigned int group)
{
	const struct pmk_cpu *cpu = &planner->cpu;

	if (run->flags & PMK_SESSION_CAUSES && !planner->groups[group].slots.nr_slots &&
	    planner->far.core_types && cpu->models[0]->core & PMK_AMD && !*cpu->hypervisor)
		take_slot(&planner->groups[group].slots, &planner->far, true);
}

static int fill_module_plan(struct pmk_run *run, struct pmk_counters *counters,
			    struct planner *planner, unsigned int group)
{
	if (run->sample_period && prepare_leader(planner, run->sample_period))
		return -1;
	if (make_groups(planner))
		return -1;
	if (group >= planner->nr_groups)
		return pmk_fail("the events make only %u groups", planner->nr_groups);

	hold_pmu_for_smis(run, planner, group);
	counters->count = pmk_schedule(&planner->groups[group].slots, &planner->cpu,
				       counters->list);
	if (planner->far.core_types)
		run->far_slot = find_slot(&planner->groups[group].slots, &planner->far);

	for (unsigned int i = 0; i < planner->names.count; i++) {
		const struct pmk_event *event = &planner->events[i];
		char why[PMK_MAX_WHY] = PMK_WHY_UNCALIBRATED;

		run->events[run->nr_events++] = (struct pmk_run_event){
			.name = pmk_event_key(&planner->names, i),
			.rule = pmk_event_rule(event, &planner->cpu),
			.slot = planner->groups[group].events & BIT(i) ?
					planner->groups[group].slot_of[i] :
					PMK_NO_SLOT,
			.core_types = event->core_types,
			.varies = pmk_event_varies(event, &planner->cpu),
		};
		if (judge_core_types(run, planner, i))
			return -1;
		if (run->events[i].probed_types && planner->cpu.models[0]->core & PMK_ZEN)
			run->flags |= PMK_SESSION_PLAIN_LOCKS;
		if (!run->events[i].probed_types)
			pmk_event_can_be_exact(event, &planner->cpu, why);
		run->events[i].why = strdup(why);
		if (!run->events[i].name || !run->events[i].why)
			return pmk_fail("out of memory");
	}
	return (int)planner->nr_groups;
}

/* Stepping needs no PMU, so it takes the names of this architecture's every vendor. */
static int parse_for_stepping(struct pmk_event *event, const char *text, const struct pmk_cpu *cpu)
{
	size_t length;
	const struct pmk_portable *portable = pmk_portable_find(
		text, cpu->models[0]->core & PMK_X86 ? PMK_X86 : PMK_ARM, &length);
	enum pmk_kind kind;

	if (portable && (!text[length] || !strcmp(text + length, ":u"))) {
		snprintf(event->name, sizeof(event->name), "%s", text);
		kind = MIN(portable - pmk_portables, PMK_KIND_OTHER);
	} else if (pmk_event_parse(event, text, cpu, false)) {
		return -1;
	} else {
		kind = pmk_event_kind(event, cpu);
	}

	if (kind == PMK_KIND_OTHER && pmk_event_rule(event, cpu) != PMK_RULE_TIME)
		return pmk_fail(
			"the step engine counts only instructions and kinds of branch, in user mode; use the module for '%s'",
			text);
	return kind;
}

static int fill_step_plan(struct pmk_run *run, struct planner *planner)
{
	for (unsigned int i = 0; i < planner->names.count; i++) {
		struct pmk_event *event = &planner->events[i];
		int kind = parse_for_stepping(event, planner->names.names[i], &planner->cpu);

		if (kind < 0)
			return -1;
		run->events[run->nr_events++] = (struct pmk_run_event){
			.name = pmk_event_key(&planner->names, i),
			.rule = event->software ? PMK_RULE_TIME : PMK_RULE_RAW,
			.slot = event->software ? PMK_NO_SLOT : kind,
			.core_types = BIT(PMK_MAX_CORE_TYPES) - 1,
			.why = event->software ? strdup("this is the time that stepping took") :
						 NULL,
		};
		if (!run->events[i].name)
			return pmk_fail("out of memory");
	}
	return 1;
}

/* Those that the CPU has and can count together. */
static void list_defaults(struct planner *planner)
{
	static const char *const exact[] = { "instructions", "branches", "cond-branches" };
	static const char *const usual[] = { "instructions", "branches", "cycles" };
	bool step = planner->flags & PMK_EVENTS_STEP;
	const char *const *wanted = step || planner->flags & PMK_EVENTS_EXACT ? exact : usual;
	struct pmk_event_names *names = &planner->names;

	for (size_t i = 0; i < ARRAY_SIZE(exact); i++)
		if (step ||
		    (!pmk_event_parse(&planner->events[i], wanted[i], &planner->cpu, false) &&
		     try_group(planner, BIT(i), 0)))
			snprintf(names->names[names->count++], PMK_MAX_EVENT_NAME, "%s", wanted[i]);
	if (!names->count)
		snprintf(names->names[names->count++], PMK_MAX_EVENT_NAME, "%s",
			 wanted == exact ? exact[0] : "time");
}

static unsigned int find_idle_types(const struct pmk_cpu *cpu, const char *list)
{
	unsigned int idle = 0;

	for (unsigned int type = 0; type < cpu->nr_types; type++)
		idle |= pmk_cpus_are_apart(cpu->types[type].cpus, list) ? BIT(type) : 0;
	return idle;
}

/* Checks the expressions from number @first on, which one --metric gave, and notes their events. */
static int note_sets(struct planner *planner, const struct pmk_annotations *annotations,
		     unsigned int first)
{
	char *keys[PMK_MAX_EVENTS] = {};
	uint32_t *all = &planner->sets[planner->nr_sets++];
	int ret = 0;

	for (unsigned int i = 0; i < planner->names.count; i++) {
		keys[i] = pmk_event_key(&planner->names, i);
		ret = keys[i] ? ret : pmk_fail("out of memory");
	}
	for (unsigned int i = first; !ret && i < annotations->nr_metrics; i++) {
		const struct pmk_metric *metric = &annotations->metrics[i];
		struct pmk_formula *formula = pmk_formula_new(
			metric->expression, (const char *const *)keys, planner->names.count);

		if (formula)
			planner->sets[planner->nr_sets] = pmk_formula_operands(formula);
		else
			ret = pmk_fail("metric '%s': %s", metric->name, pmk_error());
		*all |= planner->sets[planner->nr_sets++];
		pmk_formula_free(formula);
	}
	for (unsigned int i = 0; i < planner->names.count; i++)
		free(keys[i]);
	return ret;
}

static int add_metrics(struct planner *planner, struct pmk_annotations *annotations,
		       const struct pmk_event_request *request)
{
	for (unsigned int i = 0; i < request->nr_metrics; i++) {
		unsigned int first = annotations->nr_metrics;

		if (pmk_metric_add(annotations, &planner->names, request->metrics[i],
				   &planner->cpu) ||
		    note_sets(planner, annotations, first))
			return -1;
	}
	return 0;
}

static int plan_events(struct pmk_run *run, struct pmk_counters *counters,
		       const struct pmk_cpu *cpu, const struct pmk_event_request *request)
{
	struct planner *planner __autofree = calloc(1, sizeof(*planner));

	counters->count = 0;
	run->nr_events = 0;
	run->far_slot = PMK_NO_SLOT;
	run->cpu = strdup(cpu->name);
	if (!planner || !run->cpu)
		return pmk_fail("out of memory");

	planner->cpu = *cpu;
	planner->cpu.idle_types = find_idle_types(cpu, request->cpus);
	planner->flags = request->flags;
	pmk_event_parse(&planner->far, pmk_portables[PMK_FAR_BRANCHES].name, cpu, false);

	if (!request->list && !request->nr_metrics)
		list_defaults(planner);
	if ((request->list && pmk_event_split(&planner->names, request->list)) ||
	    add_metrics(planner, &run->annotations, request))
		return -1;
	if (request->flags & PMK_EVENTS_STEP)
		return fill_step_plan(run, planner);

	for (unsigned int i = 0; i < planner->names.count; i++)
		if (pmk_event_parse(&planner->events[i], planner->names.names[i], cpu,
				    request->flags & PMK_EVENTS_FORCE_RAW))
			return -1;
	if (request->common)
		add_common(planner, request->common);
	return fill_module_plan(run, counters, planner, request->group);
}

int pmk_events_plan(struct pmk_run *run, struct pmk_counters *counters, const struct pmk_cpu *cpu,
		    const struct pmk_event_request *request)
{
	/* libpfm4 has one state for the whole process. */
	static pthread_mutex_t libpfm_lock = PTHREAD_MUTEX_INITIALIZER;
	int ret;

	pthread_mutex_lock(&libpfm_lock);
	ret = plan_events(run, counters, cpu, request);
	pthread_mutex_unlock(&libpfm_lock);
	return ret;
}
