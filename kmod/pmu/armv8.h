/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_PMU_ARMV8_H
#define PMK_PMU_ARMV8_H

#include <asm/barrier.h>
#include <asm/sysreg.h>

#define PMK_PMU_BACKENDS &pmk_armv8_ops

extern const struct pmk_pmu_ops pmk_armv8_ops;

/* Perf names each counter's registers directly, so the selector is ours. */
static __always_inline void pmk_armv8_select(const struct pmk_counter *counter)
{
	write_sysreg(counter->number, pmselr_el0);
	isb();
}

static __always_inline u64 pmk_counter_read(const struct pmk_counter *counter)
{
	pmk_armv8_select(counter);
	return read_sysreg(pmxevcntr_el0);
}

#endif /* PMK_PMU_ARMV8_H */
