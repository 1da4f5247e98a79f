/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_REGION_H
#define PMK_REGION_H

#include <linux/pmk.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A place in a program, as enum pmk_point_attr describes it. */
struct pmk_point {
	char *path; /* NULL if @address is absolute */
	uint64_t offset;
	uint64_t address;
	enum pmk_access access;
	unsigned int length;
};

struct pmk_region {
	char *name;
	enum pmk_region_kind kind;
	struct pmk_point start;
	struct pmk_point end;
	bool has_end;
};

/* A region as the user typed it. What was not given is NULL. */
struct pmk_region_spec {
	const char *name;
	const char *function;
	const char *start;
	const char *end;
	enum pmk_access start_access;
	enum pmk_access end_access;
};

/* What the results call it. The caller frees the name. */
char *pmk_region_name(const struct pmk_region_spec *spec);

/* Looks in the program that @argv would run or, if that is NULL, in @pid. */
int pmk_region_resolve(struct pmk_region *region, const struct pmk_region_spec *spec,
		       char *const *argv, pid_t pid);
void pmk_region_release(struct pmk_region *region);

#endif /* PMK_REGION_H */
