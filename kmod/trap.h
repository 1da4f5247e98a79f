/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_TRAP_H
#define PMK_TRAP_H

#include "cpu.h"

/* The triggers of every region on one CPU, from that CPU. Destroying is always safe. */
int pmk_traps_create(struct pmk_cpu *cpu, struct netlink_ext_ack *extack);
void pmk_traps_destroy(struct pmk_cpu *cpu);

#endif /* PMK_TRAP_H */
