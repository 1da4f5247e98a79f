// SPDX-License-Identifier: GPL-2.0-only
/*
 * Leader sampling. Slot 0's total is kept negative, and interrupts at zero.
 * Each sample is the difference of two readings of the whole group, so the
 * samples of a pass add up to the pass, however late an interrupt comes.
 */
#include <linux/sched/clock.h>

#include "pass.h"
#include "sample.h"

/* No interrupt takes so many events of any kind. */
#define SAFE_PERIOD SZ_1M

static bool holds_counters(const struct pmk_cpu *cpu, const struct pmk_thread *thread)
{
	return cpu && cpu->thread == thread && cpu->pmu.set && cpu->pmu.set->leader;
}

/* User-mode counts stand still in the kernel. Others must be stopped, to be read as one. */
static void freeze(struct pmk_cpu *cpu, struct pmk_thread *thread)
{
	if (!holds_counters(cpu, thread))
		return;
	if (cpu->pmu.set->counts_kernel)
		pmk_pmu.ops->stop(&cpu->pmu);
	pmk_passes_flag(thread, pmk_pmu_read_slots(&cpu->pmu, &thread->counts));
	if ((s64)thread->counts.slots[0] >= 0)
		cpu->overflowed_at = jiffies;
}

static void thaw(struct pmk_cpu *cpu, struct pmk_thread *thread)
{
	if (!holds_counters(cpu, thread))
		return;
	if (cpu->pmu.set->counts_kernel)
		pmk_pmu.ops->start(&cpu->pmu, &thread->counts);
	else
		pmk_pmu.ops->reload_leader(&cpu->pmu, &thread->counts);
}

/* Moves the leader's total, and with it every reading that it will be compared with. */
static void aim_leader(struct pmk_thread *thread, u64 left)
{
	u64 granule = pmk_session.sample_granule;
	u64 shift = -(granule > 1 ? max(round_down(left, granule), 2 * granule) : left) -
		    thread->counts.slots[0];
	unsigned int i;

	thread->counts.slots[0] += shift;
	thread->sampler.counts.slots[0] += shift;
	for (i = 0; i < pmk_session.nr_regions; i++)
		thread->passes[i].counts.slots[0] += shift;
}

static void report(struct pmk_cpu *cpu, struct pmk_thread *thread, unsigned long ip,
		   unsigned int flags)
{
	unsigned int slot, nr_slots = pmk_session.nr_slots;
	struct pmk_sampler *sampler = &thread->sampler;
	const struct pmk_pass *pass = &thread->passes[0];
	struct pmk_sample_record *record;

	/* If this one is lost, its counts go to the next. */
	record = pmk_record_reserve(cpu, thread, PMK_RECORD_SAMPLE,
				    sizeof(*record) + nr_slots * sizeof(u64), local_clock());
	if (!record)
		return;
	record->index = pass->index;
	record->ip = ip;
	record->triggers = thread->traps - sampler->traps;
	record->syscalls = pass->noise[PMK_NOISE_SYSCALLS] - sampler->syscalls;
	record->flags = flags;
	record->hazards = pass->hazards;
	record->core_types = pass->core_types;
	record->nr_counts = nr_slots;
	record->reserved = 0;
	for (slot = 0; slot < nr_slots; slot++) {
		record->counts[slot] = thread->counts.slots[slot] - sampler->counts.slots[slot];
		sampler->counts.slots[slot] = thread->counts.slots[slot];
	}
	sampler->traps = thread->traps;
	sampler->syscalls = pass->noise[PMK_NOISE_SYSCALLS];
	pmk_ring_commit(cpu->ring);
}

/* A period shorter than the interrupt itself would hold the CPU for ever. */
static void brake_if_stuck(struct pmk_sampler *sampler, struct pt_regs *regs)
{
	if (pmk_session.sample_period >= SAFE_PERIOD)
		return;
	if (instruction_pointer(regs) == instruction_pointer(&sampler->regs) &&
	    !memcmp(regs, &sampler->regs, sizeof(*regs)))
		sampler->period = min_t(u64, 2 * sampler->period, SAFE_PERIOD);
	else
		sampler->period = pmk_session.sample_period;
	sampler->regs = *regs;
}

static void take_sample(struct pmk_cpu *cpu, unsigned long ip, bool in_kernel)
{
	struct pmk_thread *thread = cpu->thread;
	struct pmk_sampler *sampler = &thread->sampler;

	freeze(cpu, thread);
	if ((s64)thread->counts.slots[0] >= 0) {
		if (sampler->sampling)
			report(cpu, thread, !in_kernel || pmk_session.may_see_kernel ? ip : 0,
			       in_kernel ? PMK_SAMPLE_KERNEL : 0);
		aim_leader(thread, sampler->sampling ? sampler->period : PMK_MAX_SAMPLE_PERIOD);
	}
	thaw(cpu, thread);
}

bool pmk_sample_overflow(struct pt_regs *regs)
{
	struct pmk_cpu *cpu = this_cpu_ptr(&pmk_cpu);
	unsigned long debug_flags;
	bool ours;

	if (!pmk_cpu_trylock(cpu)) {
		cpu->deferred_ip = instruction_pointer(regs);
		cpu->overflowed_at = jiffies;
		return true;
	}
	debug_flags = pmk_arch_mask_debug();
	ours = cpu->thread;
	if (ours) {
		brake_if_stuck(&cpu->thread->sampler, regs);
		take_sample(cpu, instruction_pointer(regs), !user_mode(regs));
	}
	pmk_cpu_unlock_tried(cpu);
	pmk_arch_restore_debug(debug_flags);
	return ours;
}

void pmk_sample_deferred(struct pmk_cpu *cpu)
{
	unsigned long ip = cpu->deferred_ip;

	/* A second interrupt in here leaves the work to the next unlock, which bounds this. */
	if (!pmk_cpu_trylock(cpu))
		return;
	cpu->deferred_ip = 0;
	if (cpu->thread)
		take_sample(cpu, ip, true);
	barrier();
	cpu->locked = false;
}

void pmk_sample_begin(struct pmk_cpu *cpu, struct pmk_thread *thread)
{
	struct pmk_sampler *sampler = &thread->sampler;

	freeze(cpu, thread);
	thread->passes[0].counts = thread->counts;
	sampler->counts = thread->counts;
	sampler->traps = thread->traps;
	sampler->syscalls = 0;
	sampler->period = pmk_session.sample_period;
	sampler->sampling = true;
	aim_leader(thread, sampler->period);
	thaw(cpu, thread);
}

void pmk_sample_end(struct pmk_cpu *cpu, struct pmk_thread *thread)
{
	freeze(cpu, thread);
	report(cpu, thread, 0, PMK_SAMPLE_REMAINDER);
	thread->sampler.sampling = false;
	aim_leader(thread, PMK_MAX_SAMPLE_PERIOD);
	thaw(cpu, thread);
}

/* The leader may have overflowed as the thread was leaving a CPU, too late for a sample. */
void pmk_sample_load(struct pmk_thread *thread)
{
	s64 left = -thread->counts.slots[0];

	aim_leader(thread, thread->sampler.sampling ? max(left, 1LL) : PMK_MAX_SAMPLE_PERIOD);
}
