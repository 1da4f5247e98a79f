// SPDX-License-Identifier: GPL-2.0-only
/*
 * x86's NMIs. This handler runs before perf's, which must not find our
 * overflows, and which unmasks the APIC's entry for us: the placeholder sees
 * to it that perf's runs.
 */
#include <asm/nmi.h>

#include "nmi.h"
#include "pass.h"
#include "sample.h"

/* An overflow's NMI may come after the overflow has been dealt with, and is still ours. */
#define LATE_JIFFIES (HZ / 10)

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct pmk_cpu *cpu = this_cpu_ptr(&pmk_cpu);
	const struct pmk_counter_set *set = READ_ONCE(cpu->pmu.set);

	/* This needs no lock: the list of open passes is whole at every instant. */
	if (cpu->thread)
		pmk_passes_note(cpu->thread, PMK_NOISE_NMIS);
	if (!set || !pmk_pmu_is_held(&cpu->pmu))
		return NMI_DONE;

	pmk_pmu.ops->clear_overflows(&cpu->pmu);
	if (!set->leader)
		return NMI_DONE;
	pmk_sample_overflow(regs);
	return time_before(jiffies, cpu->overflowed_at + LATE_JIFFIES) ? NMI_HANDLED : NMI_DONE;
}

int pmk_nmi_attach(void)
{
	return register_nmi_handler(NMI_LOCAL, on_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME);
}

void pmk_nmi_detach(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
