// SPDX-License-Identifier: GPL-2.0-only
/* From a region as the user typed it to places in files. */
#include <stdio.h>
#include <string.h>

#include "error.h"
#include "region/point.h"

char *pmk_region_name(const struct pmk_region_spec *spec)
{
	const char *given = spec->name ?: spec->function;
	char *name;

	if (given || !spec->start)
		name = strdup(given ?: "program");
	else if (asprintf(&name, "%s..%s", spec->start, spec->end ?: "exit") < 0)
		name = NULL;
	if (!name)
		pmk_fail("out of memory");
	return name;
}

static int resolve_points(struct pmk_region *region, const struct pmk_region_spec *spec,
			  char *const *argv, pid_t pid)
{
	__cleanup(pmk_scope_release) struct pmk_scope scope = {};

	if (pmk_scope_init(&scope, argv, pid))
		return -1;
	if (spec->function)
		return pmk_point_of_function(&region->start, &scope, spec->function);
	if (pmk_point_resolve(&region->start, &scope, spec->start, spec->start_access))
		return -1;
	return spec->end ? pmk_point_resolve(&region->end, &scope, spec->end, spec->end_access) : 0;
}

int pmk_region_resolve(struct pmk_region *region, const struct pmk_region_spec *spec,
		       char *const *argv, pid_t pid)
{
	*region = (struct pmk_region){ .kind = PMK_REGION_PROGRAM, .has_end = spec->end };

	if (spec->function && (spec->start || spec->end))
		return pmk_fail(
			"a region is a function or a range, not both; drop --function, or --start and --end");
	if (spec->end && !spec->start)
		return pmk_fail("the region has an end but no start; add --start");
	if (spec->function || spec->start)
		region->kind = spec->function ? PMK_REGION_FUNCTION : PMK_REGION_RANGE;

	region->name = pmk_region_name(spec);
	if (!region->name ||
	    (region->kind != PMK_REGION_PROGRAM && resolve_points(region, spec, argv, pid))) {
		pmk_region_release(region);
		return -1;
	}
	return 0;
}

void pmk_region_release(struct pmk_region *region)
{
	free(region->name);
	free(region->start.path);
	free(region->end.path);
	*region = (struct pmk_region){};
}
