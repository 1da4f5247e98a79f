// SPDX-License-Identifier: GPL-2.0-only
/* From a region as the user typed it to places in files. */
#include <stdio.h>
#include <string.h>

#include "error.h"
#include "region/address.h"
#include "region/code.h"
#include "region/region.h"
#include "region/scope.h"
#include "region/symbol.h"

static int resolve_point(struct pmk_point *point, struct pmk_scope *scope, const char *text,
			 bool is_function)
{
	__autobinary struct pmk_binary *binary = NULL;
	struct pmk_symbol symbol = {};
	struct pmk_address address;
	uint64_t place;
	size_t size;

	if (pmk_address_parse(&address, text, false))
		return -1;
	if (address.object || address.source)
		return pmk_fail("'%s' is not an address or a symbol of the program", text);
	binary = pmk_binary_open(scope->paths[0]);
	if (!binary)
		return -1;

	if (address.symbol) {
		struct pmk_suggestions near = { .wanted = address.symbol };
		int found = pmk_symbol_find(binary, address.symbol, &symbol);

		if (found < 0)
			return -1;
		if (!found) {
			pmk_suggest_symbols(&near, binary);
			return pmk_fail("no symbol '%s' in %s; %s", address.symbol, binary->path,
					pmk_suggestions_text(&near, "nm lists those that it has"));
		}
	}

	place = symbol.address + address.number;
	if (pmk_code_check_instruction(binary, place, text) ||
	    (is_function && pmk_code_check_entry(binary, place, text)))
		return -1;

	point->offset = pmk_binary_code(binary, place, &size) - binary->bytes;
	point->path = strdup(binary->path);
	return point->path ? 0 : pmk_fail("out of memory");
}

static int set_name(struct pmk_region *region, const struct pmk_region_spec *spec)
{
	const char *name = spec->name ?: spec->function;

	if (name || !spec->start)
		region->name = strdup(name ?: "program");
	else if (asprintf(&region->name, "%s..%s", spec->start, spec->end ?: "exit") < 0)
		region->name = NULL;
	return region->name ? 0 : pmk_fail("out of memory");
}

static int resolve_points(struct pmk_region *region, const struct pmk_region_spec *spec,
			  char *const *argv, pid_t pid)
{
	__cleanup(pmk_scope_release) struct pmk_scope scope = {};

	if (pmk_scope_init(&scope, argv, pid))
		return -1;
	if (spec->function)
		return resolve_point(&region->start, &scope, spec->function, true);
	if (resolve_point(&region->start, &scope, spec->start, false))
		return -1;
	return spec->end ? resolve_point(&region->end, &scope, spec->end, false) : 0;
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

	if (set_name(region, spec) ||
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
