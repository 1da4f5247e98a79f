/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_EXPECT_H
#define PMK_EXPECT_H

#include "output/output.h"

int cli_parse_expect(const char *text, void *value);

/* Adds the expected events to cli_request, and to @tee a sink that watches them. */
int cli_expect_add(struct pmk_tee *tee);

/* Fails unless every expectation was met. */
int cli_expect_check(void);

#endif /* PMK_EXPECT_H */
