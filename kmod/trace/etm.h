/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_TRACE_ETM_H
#define PMK_TRACE_ETM_H

#include <linux/netlink.h>
#include <linux/pmk_record.h>

/* One CPU's ETMv4 or ETE. Only that CPU may touch it. */
struct pmk_etm {
	void __iomem *base; /* NULL for system registers */
	bool skip_power_up;

	/* pmk_etm_init() fills in the rest. */
	u32 trace_id;
	u32 devarch;
	u32 idr[14];
};

bool pmk_etm_has_system_registers(void);
/* Without TRFCR, exceptions put kernel addresses in the trace. */
bool pmk_etm_can_prohibit(void);

int pmk_etm_init(struct pmk_etm *etm, unsigned int cpu, struct netlink_ext_ack *extack);
void pmk_etm_describe(const struct pmk_etm *etm, struct pmk_trace_unit_record *record);

/* With interrupts off. False if the unit is claimed by another, or does not answer. */
bool pmk_etm_start(struct pmk_etm *etm);
bool pmk_etm_stop(struct pmk_etm *etm);

/* Has the unit hand on all the trace of what has run. */
void pmk_etm_synchronize(void);

#endif /* PMK_TRACE_ETM_H */
