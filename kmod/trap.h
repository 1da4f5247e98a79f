/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_TRAP_H
#define PMK_TRAP_H

#include "cpu.h"

/* The triggers of every region on one CPU, from that CPU. Destroying is always safe. */
int pmk_traps_create(struct pmk_cpu *cpu, struct netlink_ext_ack *extack);
void pmk_traps_destroy(struct pmk_cpu *cpu);

/* The caller of the rest holds the CPU's lock, and has loaded a thread. */
void pmk_traps_arm(struct pmk_cpu *cpu);
void pmk_traps_disarm(struct pmk_cpu *cpu);

/* Ends the calls that the loaded thread has left, to judge by its stack pointer. */
void pmk_traps_check_frames(struct pmk_cpu *cpu, unsigned long sp);

#endif /* PMK_TRAP_H */
