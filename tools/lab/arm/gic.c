// SPDX-License-Identifier: GPL-2.0-only
/*
 * Interrupt lines. A plugin has no wire to the GIC, so it sets and clears the
 * pending state in the CPU's redistributor instead.
 */
#include "arm.h"

/* As QEMU's "virt" board lays them out. */
#define REDISTRIBUTOR(cpu) (0x080a0000 + 0x20000 * (cpu))
#define GICR_ISPENDR0 0x10200
#define GICR_ICPENDR0 0x10280

static void write_redistributor(struct cpu *cpu, unsigned int offset, uint32_t bits)
{
	guest_write_physical(cpu, REDISTRIBUTOR(cpu->index) + offset, &bits, sizeof(bits));
}

void gic_set_line(struct arm_cpu *arm, enum private_interrupt interrupt, bool level)
{
	if (level == !!(arm->lines & BIT(interrupt)))
		return;
	arm->lines ^= BIT(interrupt);
	write_redistributor(arm->cpu, level ? GICR_ISPENDR0 : GICR_ICPENDR0, BIT(interrupt));
}

/* A handler that leaves its line asserted is called again. */
void gic_hold_lines(struct arm_cpu *arm)
{
	if (arm->lines)
		write_redistributor(arm->cpu, GICR_ISPENDR0, arm->lines);
}

bool arch_raise_extra_interrupt(struct cpu *cpu)
{
	/* A CPU that is coming online is not ready for one. */
	if (arm_get(&arm_cpus[cpu->index], PSTATE) & PSTATE_I)
		return false;
	write_redistributor(cpu, GICR_ISPENDR0, BIT(SGI_RESCHEDULE));
	return true;
}
