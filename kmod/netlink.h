/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_NETLINK_H
#define PMK_NETLINK_H

#include <linux/pmk.h>
#include <net/genetlink.h>

extern const char pmk_version[];

int pmk_netlink_init(void);
void pmk_netlink_exit(void);

/* Returns @err, leaving @sentence, which must be static, for the sender. */
static inline int pmk_refuse(struct netlink_ext_ack *extack, int err, const char *sentence)
{
	extack->_msg = sentence;
	return err;
}

#endif /* PMK_NETLINK_H */
