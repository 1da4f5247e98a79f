// SPDX-License-Identifier: GPL-2.0-only
#include <asm/nmi.h>

#include "nmi.h"
#include "pass.h"

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct pmk_cpu *cpu = this_cpu_ptr(&pmk_cpu);

	/* This needs no lock: the list of open passes is whole at every instant. */
	if (cpu->thread)
		pmk_passes_note(cpu->thread, PMK_NOISE_NMIS);
	return NMI_DONE;
}

int pmk_nmi_attach(void)
{
	return register_nmi_handler(NMI_LOCAL, on_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME);
}

void pmk_nmi_detach(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
