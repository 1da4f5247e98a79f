// SPDX-License-Identifier: GPL-2.0-only
/* Each CPU's hardware: claimed for the session, and lent to the thread that runs there. */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/smp.h>

#include "aim.h"
#include "cpu.h"
#include "netlink.h"
#include "pass.h"
#include "thread.h"
#include "trap.h"

DEFINE_PER_CPU(struct pmk_cpu, pmk_cpu);

static enum cpuhp_state hotplug_state;

/* The request that is opening the session. The hotplug lock orders its use. */
static struct netlink_ext_ack *opener;

void pmk_cpu_load(struct pmk_cpu *cpu, struct pmk_thread *thread)
{
	struct pmk_pass *pass;

	if (unlikely(!cpu->ring)) {
		/* A CPU that is going offline pushes the thread away before it reaches user mode. */
		if (!cpu_active(smp_processor_id()))
			return;
		atomic64_inc(&pmk_session.lost_tasks);
		pmk_passes_flag(thread,
				pmk_pmu_unheld_hazards() |
					(thread->tracer.tracing ? PMK_HAZARD_TRACE_GAP : 0));
		return;
	}

	if (unlikely(cpu->pmu.set && !pmk_pmu_is_held(&cpu->pmu))) {
		cpu->hazards = pmk_pmu_unheld_hazards();
		if (cpu->hazards & PMK_HAZARD_SMIS_UNSEEN)
			cpu->pmu.smi_reg = 0;
	}
	pmk_clock_set(&cpu->clock);
	for_each_open_pass(pass, thread) {
		pass->record.core_types |= cpu->core_types;
		pass->record.hazards |= cpu->hazards;
		/* Where two CPUs' clocks differ a little, a pass must not end before it began. */
		pass->began = min(pass->began, pmk_clock_read(&cpu->clock));
	}
	cpu->thread = thread;
	pmk_aim_all(cpu);
	if (thread->tracer.tracing)
		pmk_trace_start(cpu);
	if (pmk_session.sample_period)
		pmk_sample_load(thread);
	if (pmk_pmu_is_held(&cpu->pmu))
		pmk_pmu_start(&cpu->pmu, thread->counts, thread->task);
	pmk_passes_rebase(cpu);
}

void pmk_cpu_unload(struct pmk_cpu *cpu)
{
	struct pmk_thread *thread = cpu->thread;

	if (!thread)
		return;
	pmk_passes_flag(thread, pmk_pmu_verify(&cpu->pmu) | pmk_task_hazards(thread->task));
	if (cpu->pmu.set)
		pmk_pmu.ops->stop(&cpu->pmu);
	pmk_passes_settle(cpu);
	if (pmk_session.sample_period)
		pmk_sample_unload(cpu);
	if (thread->tracer.tracing)
		pmk_trace_stop(cpu);
	pmk_aim_nowhere(cpu);
	cpu->thread = NULL;
}

static void refresh(void *unused)
{
	struct pmk_thread *thread;
	struct pmk_cpu *cpu;
	unsigned long flags;

	cpu = pmk_cpu_lock(&flags);
	pmk_cpu_unload(cpu);
	thread = pmk_thread_find_active(current);
	if (thread)
		pmk_cpu_load(cpu, thread);
	pmk_cpu_unlock(cpu, flags);
}

void pmk_cpus_refresh(void)
{
	on_each_cpu(refresh, NULL, true);
}

/* Both callbacks run in the CPU's hotplug thread, so no followed thread is loaded. */
static int release_cpu(unsigned int id)
{
	struct pmk_cpu *cpu = per_cpu_ptr(&pmk_cpu, id);

	WRITE_ONCE(cpu->ring, NULL);
	pmk_trace_release(cpu);
	pmk_pmu_release(&cpu->pmu);
	pmk_traps_destroy(cpu);
	return 0;
}

static int claim_pmu(struct pmk_cpu *cpu, struct netlink_ext_ack *extack)
{
	int type = pmk_pmu_core_type(cpu->id);
	int err = 0;

	if (type >= 0 && pmk_session.counter_sets[type].nr_counters &&
	    cpumask_test_cpu(cpu->id, &pmk_session.pmu_cpus))
		err = pmk_pmu_claim(&cpu->pmu, cpu->id, &pmk_session.counter_sets[type], extack);
	if (pmk_session.counts_smis)
		cpu->pmu.smi_reg = pmk_pmu.ops->smi_register(&cpu->pmu);

	cpu->core_types = type < 0 ? 0 : BIT(type);
	cpu->hazards = pmk_session.nr_slots && !cpu->pmu.set ? pmk_pmu_unheld_hazards() :
							       cpu->pmu.hazards;
	return err;
}

static int claim_cpu(unsigned int id)
{
	struct pmk_cpu *cpu = per_cpu_ptr(&pmk_cpu, id);
	struct netlink_ext_ack unheard = {};
	struct netlink_ext_ack *extack = opener ?: &unheard;
	int err;

	cpu->id = id;
	cpu->overflowed_at = jiffies - HZ;
	err = pmk_traps_create(cpu, extack);
	if (!err) {
		err = claim_pmu(cpu, extack);
		WRITE_ONCE(cpu->ring, pmk_buffer_ring(pmk_session.buffer));
	}
	if (!err && pmk_session.flags & PMK_SESSION_TRACE)
		err = pmk_trace_claim(cpu, extack);

	/* A CPU may come online without us: passes that run there are flagged. */
	if (!err || !opener)
		return 0;
	release_cpu(id);
	return err;
}

int pmk_cpus_claim(struct netlink_ext_ack *extack)
{
	int state;

	cpus_read_lock();
	opener = extack;
	state = cpuhp_setup_state_cpuslocked(CPUHP_AP_ONLINE_DYN, "pmk:online", claim_cpu,
					     release_cpu);
	opener = NULL;
	cpus_read_unlock();
	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void pmk_cpus_release(void)
{
	cpuhp_remove_state(hotplug_state);
}
