/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_TRACE_TRBE_H
#define PMK_TRACE_TRBE_H

#include "trace/sink.h"

/* All of these concern the current CPU. */
bool pmk_trbe_exists(void);
/* Why one that exists cannot be used, or NULL. */
const char *pmk_trbe_problem(void);

struct pmk_sink *pmk_trbe_create(size_t size);
void pmk_trbe_destroy(struct pmk_sink *sink);

#endif /* PMK_TRACE_TRBE_H */
