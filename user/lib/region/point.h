/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_POINT_H
#define PMK_POINT_H

#include "region/region.h"
#include "region/scope.h"

int pmk_point_resolve(struct pmk_point *point, struct pmk_scope *scope, const char *text,
		      enum pmk_access access);
int pmk_point_of_function(struct pmk_point *point, struct pmk_scope *scope, const char *text);

#endif /* PMK_POINT_H */
