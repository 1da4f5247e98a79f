// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "netlink.h"
#include "pmu/pmu.h"

const char pmk_version[] = PMK_VERSION;

/* Until a session opens, the module hooks nothing and holds no hardware. */
static int __init pmk_init(void)
{
	pmk_pmu_init();
	return pmk_netlink_init();
}

static void __exit pmk_exit(void)
{
	pmk_netlink_exit();
}

module_init(pmk_init);
module_exit(pmk_exit);

MODULE_DESCRIPTION("Exact PMU counts and trace for regions of unmodified programs");
MODULE_LICENSE("GPL");
MODULE_VERSION(PMK_VERSION);
MODULE_ALIAS_GENL_FAMILY(PMK_GENL_NAME);
