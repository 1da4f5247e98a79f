// SPDX-License-Identifier: GPL-2.0-only
/* Tallies what happens to a thread in its passes. The cost is per event, not per pass. */
#include <linux/interrupt.h>

#include "nmi.h"
#include "noise.h"
#include "pass.h"
#include "probe.h"

static void note(enum pmk_noise noise)
{
	struct pmk_cpu *cpu;
	unsigned long flags;

	if (!this_cpu_read(pmk_cpu.thread))
		return;
	cpu = pmk_cpu_lock(&flags);
	if (cpu->thread)
		pmk_passes_note(cpu->thread, noise);
	pmk_cpu_unlock(cpu, flags);
}

static void on_irq(void *data, int irq, struct irqaction *action)
{
	note(PMK_NOISE_IRQS);
}

static void on_vector(void *name, int vector)
{
	note(PMK_NOISE_IRQS);
}

static void on_signal(void *data, int signal, struct kernel_siginfo *info,
		      struct k_sigaction *action)
{
	note(PMK_NOISE_SIGNALS);
}

/* x86's own interrupts bypass irq_handler_entry, and each has a tracepoint instead. */
#define VECTOR(vector)                                                                             \
	{                                                                                          \
		.name = #vector "_entry", .function = on_vector, .data = #vector, .optional = true \
	}

static struct pmk_probe probes[] = { { .name = "irq_handler_entry", .function = on_irq },
				     { .name = "signal_deliver", .function = on_signal },
				     VECTOR(local_timer),
				     VECTOR(reschedule),
				     VECTOR(call_function),
				     VECTOR(call_function_single),
				     VECTOR(irq_work),
				     VECTOR(x86_platform_ipi),
				     VECTOR(spurious_apic),
				     VECTOR(error_apic),
				     VECTOR(thermal_apic),
				     VECTOR(threshold_apic),
				     VECTOR(deferred_error_apic),
				     {} };

int pmk_noise_attach(void)
{
	return pmk_probes_attach(probes) ?: pmk_nmi_attach();
}

void pmk_noise_detach(void)
{
	pmk_nmi_detach();
	pmk_probes_detach(probes);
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

void pmk_noise_switch_out(struct pmk_thread *thread, const struct task_struct *next, bool preempted)
{
	pmk_passes_note(thread, PMK_NOISE_SWITCHES);
	thread->last_cpu = smp_processor_id();
}

void pmk_noise_switch_in(struct pmk_thread *thread, const struct task_struct *prev)
{
	if (thread->last_cpu >= 0 && thread->last_cpu != smp_processor_id())
		pmk_passes_note(thread, PMK_NOISE_MIGRATIONS);
}
