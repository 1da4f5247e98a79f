/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_TRACE_TMC_H
#define PMK_TRACE_TMC_H

#include <linux/device.h>

#include "trace/sink.h"

enum pmk_tmc_kind {
	PMK_TMC_ETB, /* a small memory of its own */
	PMK_TMC_ETR, /* writes to main memory */
	PMK_TMC_ETF, /* like an ETB, or a queue on the way to another sink */
};

/* A trace memory controller. The caller has unlocked and claimed it. */
struct pmk_tmc {
	struct pmk_sink sink;
	struct device *dev;
	void __iomem *base;
	u8 *memory; /* an ETR's buffer, or room for a copy of the others' */
	dma_addr_t address;
	size_t size;
	u32 burst; /* an ETR's longest write, less one */
};

enum pmk_tmc_kind pmk_tmc_kind(void __iomem *base);

/* @size is for an ETR. */
int pmk_tmc_make_sink(struct pmk_tmc *tmc, size_t size);
int pmk_tmc_make_link(struct pmk_tmc *tmc);
/* Undoes either. */
void pmk_tmc_release(struct pmk_tmc *tmc);

#endif /* PMK_TRACE_TMC_H */
