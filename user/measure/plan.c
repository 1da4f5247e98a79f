// SPDX-License-Identifier: GPL-2.0-only
/* From a request, as the user typed it, to a plan that an engine can run. */
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/cluster.h"
#include "engine/module/module.h"
#include "base/array.h"
#include "base/error.h"
#include "event/event.h"
#include "engine/marker/marker.h"
#include "base/parse.h"
#include "measure/plan.h"
#include "measure/registers.h"
#include "base/util.h"

static const struct pmk_engine *choose_engine(const struct pmk_request *request)
{
	return request->engine ?: &pmk_module_engine;
}

static int check_target(const struct pmk_request *request)
{
	const struct pmk_target_spec *target = &request->target;
	cpu_set_t cpus;

	if (target->cpus && pmk_parse_cpus(target->cpus, &cpus))
		return -1;
	if (!target->pid) {
		if (target->function || (target->argv && target->argv[0]))
			return 0;
		return pmk_fail("there is no program to measure; end the command with -- PROGRAM");
	}
	if (target->argv)
		return pmk_fail("both a running process and a program were given; leave one out");
	if (target->user || target->no_aslr)
		return pmk_fail(
			"--user and --no-aslr cannot change a running process; leave them out");
	if (request->repeat > 1 || request->multi_run || request->reference)
		return pmk_fail(
			"a running process cannot be run again; give a program instead of -p");
	return 0;
}

static int check_markers(const struct pmk_request *request)
{
	if (!request->nr_markers)
		return 0;
	if (request->nr_regions)
		return pmk_fail(
			"markers do not mix with other regions; measure each kind in its own run");
	if (request->target.pid)
		return pmk_fail(
			"markers work only in a program that pmk starts; give it instead of -p");
	if (choose_engine(request) != &pmk_module_engine || request->reference)
		return pmk_fail(
			"markers read the PMU, so they cannot be stepped; use --engine module");
	if (request->flags & PMK_SESSION_CAUSES)
		return pmk_fail(
			"markers cannot see what disturbs a pass; use --function or --start for --outliers");
	return 0;
}

static int check_engine(const struct pmk_request *request)
{
	if (request->buffer_size && (request->buffer_size < PMK_MIN_BUFFER_SIZE ||
				     request->buffer_size > PMK_MAX_BUFFER_SIZE))
		return pmk_fail("the buffer size is out of range; give %dK to %dM",
				PMK_MIN_BUFFER_SIZE >> 10, PMK_MAX_BUFFER_SIZE >> 20);
	if (choose_engine(request)->uses_pmu && request->profile)
		return pmk_fail(
			"a PMU's counters give no profile; use --engine software, or 'pmk trace' on Arm");
	if (choose_engine(request)->uses_pmu)
		return 0;
	if (request->preset)
		return pmk_fail("the %s engine has no counter to preset; use --engine module",
				request->engine->name);
	if (request->slower_than || (request->flags & PMK_SESSION_CAUSES))
		return pmk_fail(
			"single-stepping swamps a pass's time, so none is an outlier; use --engine module");
	return 0;
}

static int check_inputs(const struct pmk_request *request)
{
	const struct pmk_annotations *annotations = &request->annotations;
	struct pmk_divisor divisor;

	if (annotations->nr_recorded && !request->nr_regions)
		return pmk_fail(
			"--record reads registers at a region's triggers; add --function or --start");
	return pmk_divisor_resolve(&divisor, annotations, annotations->per);
}

static bool is_same_instruction(const struct pmk_point *a, const struct pmk_point *b)
{
	return a->access == PMK_ACCESS_EXECUTE && b->access == PMK_ACCESS_EXECUTE &&
	       !strcmp(a->path ?: "", b->path ?: "") && a->offset == b->offset &&
	       a->address == b->address;
}

static int resolve_region(struct pmk_region *region, const struct pmk_region_spec *spec,
			  const struct pmk_request *request)
{
	const struct pmk_region_spec call = { .name = spec->name, .function = spec->start };
	const struct pmk_target_spec *target = &request->target;
	const struct pmk_subject subject = { target->argv, target->pid, target->user };

	if (pmk_region_resolve(region, spec, &subject))
		return -1;
	if (!request->same_point_is_call || !region->has_end ||
	    !is_same_instruction(&region->start, &region->end))
		return 0;
	pmk_region_release(region);
	return pmk_region_resolve(region, &call, &subject);
}

static int name_marker(struct pmk_region *region, const char *name)
{
	region->kind = PMK_REGION_RANGE;
	region->name = strdup(name);
	return region->name ? 0 : pmk_fail("out of memory");
}

static unsigned int count_regions(const struct pmk_request *request)
{
	return request->nr_markers ?: request->nr_regions ?: 1;
}

static int resolve_regions(struct pmk_region *regions, const struct pmk_request *request)
{
	for (unsigned int i = 0; i < count_regions(request); i++) {
		struct pmk_region *region = &regions[i];

		if (request->nr_markers ? name_marker(region, request->markers[i]) :
					  resolve_region(region, &request->regions[i], request))
			return -1;
		for (unsigned int other = 0; other < i; other++)
			if (!strcmp(regions[other].name, region->name))
				return pmk_fail(
					"two regions are called '%s'; put --region NAME before one",
					region->name);
	}
	return 0;
}

static void print_shell_word(FILE *file, const char *word)
{
	if (*word && !strpbrk(word, " \t\n!\"#$&'()*;<>?[\\]`{|}~")) {
		fputs(word, file);
		return;
	}
	fputc('\'', file);
	for (; *word; word++)
		if (*word == '\'')
			fputs("'\\''", file);
		else
			fputc(*word, file);
	fputc('\'', file);
}

static char *describe_target(const struct pmk_target_spec *target)
{
	char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	if (!file)
		return NULL;
	if (target->pid)
		fprintf(file, "process %d", target->pid);
	for (char *const *word = target->argv; word && *word; word++) {
		if (word != target->argv)
			fputc(' ', file);
		print_shell_word(file, *word);
	}
	fclose(file);
	return text;
}

static int describe_run(struct pmk_plan *plan, const struct pmk_request *request)
{
	struct pmk_run *run = &plan->run;
	struct utsname system = {};
	int rank = pmk_cluster_rank();
	bool whole;

	uname(&system);
	*run = (struct pmk_run){
		.engine = strdup(plan->engine->name),
		.kernel = strdup(system.release),
		.host = strdup(system.nodename),
		.command = describe_target(&request->target),
		.nr_regions = count_regions(request),
		.flags = request->flags,
		.slower_than = request->slower_than,
		.sample_period = request->sample_period,
		.annotations = request->annotations,
	};
	whole = run->engine && run->kernel && run->host && run->command;
	if (rank >= 0 && asprintf(&run->rank, "%d", rank) < 0) {
		run->rank = NULL;
		whole = false;
	}
	for (unsigned int i = 0; i < run->nr_regions; i++) {
		run->region_names[i] = strdup(plan->regions[i].name);
		run->region_kinds[i] = plan->regions[i].kind;
		whole = whole && run->region_names[i];
	}
	for (unsigned int i = 0; i < run->annotations.nr_recorded; i++)
		if (pmk_register_parse(run->annotations.recorded[i], &plan->recorded[i]))
			return pmk_fail("--record: %s", pmk_error());
	return whole ? 0 : pmk_fail("out of memory");
}

/* Returns the number of groups. */
static int plan_events(struct pmk_plan *plan, const struct pmk_request *request, unsigned int group)
{
	bool uses_pmu = plan->engine->uses_pmu;
	const struct pmk_event_request events = {
		.list = request->events,
		.metrics = request->metrics,
		.nr_metrics = request->nr_metrics,
		.common = request->common_event,
		.cpus = plan->cpus,
		.flags = (uses_pmu ? 0 : PMK_EVENTS_STEP) |
			 (request->force_raw ? PMK_EVENTS_FORCE_RAW : 0) |
			 (request->multi_run ? PMK_EVENTS_MULTI_RUN : 0) |
			 (request->joins_runs ? PMK_EVENTS_CHECK_GROUPS : 0) |
			 (request->sample_period ? PMK_EVENTS_SAMPLE : 0),
		.group = group,
	};
	struct pmk_module_info info;
	struct pmk_cpu cpu;
	int nr_groups;

	if (uses_pmu && pmk_module_info(&info))
		return -1;
	pmk_cpu_detect(&cpu, uses_pmu ? &info : NULL);
	nr_groups = pmk_events_plan(&plan->run, &plan->counters, &cpu, &events);
	if (nr_groups < 0 || (plan->engine->qualify && plan->engine->qualify(&plan->run)))
		return -1;
	for (unsigned int i = 0; i < plan->counters.count; i++)
		plan->counters.list[i].preset = request->preset;
	if (request->joins_runs) {
		plan->run.part = group;
		plan->run.nr_parts = nr_groups;
	}
	return pmk_run_check_names(&plan->run) ?: nr_groups;
}

/* Adds a plan for each group of events. */
static int add_plans(struct pmk_plans *plans, const struct pmk_request *request,
		     const struct pmk_engine *engine)
{
	int nr_groups = 1;

	for (int group = 0; group < nr_groups; group++) {
		struct pmk_plan *plan;

		if (pmk_array_grow(&plans->list, plans->count, sizeof(*plan)))
			return -1;
		plan = &plans->list[plans->count++];
		*plan = (struct pmk_plan){
			.engine = engine,
			.cpus = request->target.cpus,
			.keeps_to_cpus = request->target.function,
			.buffer_size = request->buffer_size,
			.skip = request->skip,
			.passes = request->passes,
			.every = request->every,
			.profile = request->profile,
			.progress = request->progress,
			.warn = request->warn,
		};
		memcpy(plan->regions, plans->regions, sizeof(plan->regions));
		nr_groups = describe_run(plan, request) ?: plan_events(plan, request, group);
	}
	return MIN(nr_groups, 0);
}

int pmk_plans_build(struct pmk_plans *plans, const struct pmk_request *request)
{
	*plans = (struct pmk_plans){};
	if (check_target(request) || check_markers(request) || check_engine(request) ||
	    check_inputs(request) || resolve_regions(plans->regions, request) ||
	    add_plans(plans, request,
		      request->nr_markers ? &pmk_marker_engine : choose_engine(request)) ||
	    (request->reference && add_plans(plans, request, request->reference))) {
		pmk_plans_release(plans);
		return -1;
	}
	return 0;
}

void pmk_plans_release(struct pmk_plans *plans)
{
	for (unsigned int i = 0; i < PMK_MAX_REGIONS; i++)
		pmk_region_release(&plans->regions[i]);
	for (unsigned int i = 0; i < plans->count; i++)
		pmk_run_release(&plans->list[i].run);
	free(plans->list);
}
