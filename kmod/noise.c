// SPDX-License-Identifier: GPL-2.0-only
/* Tallies what happens to a thread in its passes. The cost is per event, not per pass. */
#include <linux/interrupt.h>

#include "cause.h"
#include "nmi.h"
#include "noise.h"
#include "pass.h"
#include "probe.h"

/* Keeps a vector's id apart from an interrupt's. */
#define VECTOR_ID BIT(31)

static bool wants_causes(void)
{
	return pmk_session.flags & PMK_SESSION_CAUSES;
}

static void note_irq(u32 id, const char *name)
{
	unsigned long flags;
	struct pmk_cpu *cpu = pmk_cpu_lock_thread(&flags);

	if (!cpu)
		return;
	pmk_passes_note(cpu->thread, PMK_NOISE_IRQS);
	pmk_passes_check_cleared(cpu);
	if (wants_causes())
		pmk_causes_interrupt(cpu->thread, &(struct pmk_culprit){ PMK_CAUSE_IRQ, id, name });
	pmk_cpu_unlock(cpu, flags);
}

static void on_irq(void *data, int irq, struct irqaction *action)
{
	note_irq(irq, action->name ?: "");
}

static void on_vector(void *name, int vector)
{
	note_irq(VECTOR_ID | vector, name);
}

static struct pmk_probe probes[] = { { .name = "irq_handler_entry", .function = on_irq },
				     PMK_VECTOR_PROBES("_entry", on_vector),
				     {} };

int pmk_noise_attach(void)
{
	int err = wants_causes() ? pmk_causes_attach() : 0;

	return err ?: pmk_probes_attach(probes) ?: pmk_nmi_attach();
}

void pmk_noise_detach(void)
{
	pmk_nmi_detach();
	pmk_probes_detach(probes);
	pmk_causes_detach();
}

unsigned int pmk_noise_measured(void)
{
	unsigned int measured = BIT(PMK_NR_NOISE) - 1;

	if (!IS_ENABLED(CONFIG_X86_64))
		measured &= ~BIT(PMK_NOISE_NMIS);
	if (!pmk_session.counts_smis)
		measured &= ~BIT(PMK_NOISE_SMIS);
	return measured;
}

void pmk_noise_switch_out(struct pmk_thread *thread, struct task_struct *next, bool preempted)
{
	pmk_passes_note(thread, PMK_NOISE_SWITCHES);
	if (wants_causes())
		pmk_causes_switch_out(thread, next, preempted);
	thread->last_cpu = smp_processor_id();
}

void pmk_noise_switch_in(struct pmk_thread *thread, const struct task_struct *prev)
{
	if (thread->last_cpu >= 0 && thread->last_cpu != smp_processor_id())
		pmk_passes_note(thread, PMK_NOISE_MIGRATIONS);
	if (wants_causes())
		pmk_causes_switch_in(thread, prev);
}
