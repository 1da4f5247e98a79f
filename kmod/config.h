/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_CONFIG_H
#define PMK_CONFIG_H

#include <linux/pmk.h>
#include <net/genetlink.h>

#define PMK_OPEN_MAX_ATTR PMK_A_SAMPLE_PERIOD

extern const struct nla_policy pmk_open_policy[PMK_OPEN_MAX_ATTR + 1];

/* Fills pmk_session. Call pmk_config_release() later, even after a failure. */
int pmk_config_parse(const struct sk_buff *skb, struct genl_info *info);
void pmk_config_release(void);

/* Does kptr_restrict let the current task see them? */
bool pmk_kernel_addresses_are_shown(void);

#endif /* PMK_CONFIG_H */
