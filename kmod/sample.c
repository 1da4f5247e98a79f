// SPDX-License-Identifier: GPL-2.0-only
/*
 * Leader sampling. Slot 0's counter is kept negative, and interrupts at zero.
 * A sample is what the pass has gained since the last, so the samples add up
 * to the pass however late an interrupt comes.
 */
#include "sample.h"
#include "tally.h"

/* No interrupt takes so many events of any kind. */
#define SAFE_PERIOD SZ_1M
/* One pair of interrupts in so many is checked for progress between them. */
#define BRAKE_INTERVAL 16
#define LATE_JIFFIES (HZ / 10)

/* Until when, in jiffies, an interrupt may be that of a leader's past overflow. */
static DEFINE_PER_CPU(u64, late_until);

static void note_overflow(void)
{
	__this_cpu_write(late_until, get_jiffies_64() + LATE_JIFFIES);
}

bool pmk_sample_overflowed_lately(void)
{
	return time_before64(get_jiffies_64(), __this_cpu_read(late_until));
}

static bool has_leader(const struct pmk_cpu *cpu, const struct pmk_thread *thread)
{
	return cpu && cpu->thread == thread && cpu->pmu.placeholder && cpu->pmu.set->leader;
}

/* No period is so long that the low half would not do. */
static s32 events_left(const struct pmk_thread *thread)
{
	return -(u32)thread->counts[0];
}

static void aim_leader(struct pmk_thread *thread, u64 left)
{
	u64 granule = thread->session->sample_granule;
	struct pmk_pass *pass;

	thread->counts[0] = -(granule ? max(round_down(left, granule), 2 * granule) : left);
	for_each_open_pass(pass, thread)
		pass->bases[0] = thread->counts[0];
}

/* User-mode counts stand still in the kernel. Others must be stopped, to be read as one. */
static __always_inline void freeze(struct pmk_cpu *cpu)
{
	if (cpu->pmu.set->counts_kernel)
		pmk_pmu.ops->stop(&cpu->pmu);
	pmk_passes_settle(cpu);
	pmk_sample_unload(cpu);
}

static __always_inline void thaw(struct pmk_cpu *cpu)
{
	if (!pmk_pmu_is_held(&cpu->pmu))
		return;
	if (cpu->pmu.set->counts_kernel)
		pmk_pmu.ops->start(&cpu->pmu, cpu->thread->counts);
	else
		pmk_pmu.ops->reload_leader(&cpu->pmu, cpu->thread->counts);
}

static __always_inline void report(struct pmk_cpu *cpu, struct pmk_thread *thread, unsigned long ip,
				   unsigned int flags)
{
	const struct pmk_pass_record *pass = &thread->passes[0].record;
	unsigned long slot, nr_slots = thread->session->nr_slots;
	struct pmk_sampler *sampler = &thread->sampler;
	struct pmk_sample_record *record;

	/* If this one is lost, its counts go to the next. */
	record = pmk_record_reserve(cpu, thread, PMK_RECORD_SAMPLE,
				    sizeof(*record) + nr_slots * sizeof(u64));
	if (!record)
		return;
	record->index = pass->index;
	record->ip = ip;
	record->triggers = pass->triggers - sampler->triggers;
	record->syscalls = pass->noise[PMK_NOISE_SYSCALLS] - sampler->syscalls;
	record->flags = flags;
	record->hazards = pass->hazards;
	record->core_types = pass->core_types;
	record->nr_counts = nr_slots;
	record->reserved = 0;
	for (slot = nr_slots; slot; slot--) {
		u64 count = pass->counts[slot - 1];

		record->counts[slot - 1] = count - sampler->counts[slot - 1];
		sampler->counts[slot - 1] = count;
	}
	sampler->triggers = pass->triggers;
	sampler->syscalls = pass->noise[PMK_NOISE_SYSCALLS];
	pmk_ring_commit(cpu->ring);
}

/* A period shorter than the interrupt itself would hold the CPU for ever. */
static void brake_if_stuck(struct pmk_thread *thread, struct pt_regs *regs)
{
	struct pmk_sampler *sampler = &thread->sampler;
	unsigned int phase = sampler->interrupts++ % BRAKE_INTERVAL;

	if (phase > 1 || thread->session->sample_period >= SAFE_PERIOD)
		return;
	if (!phase)
		sampler->regs = *regs;
	else if (!memcmp((u8 *)regs, (u8 *)&sampler->regs, sizeof(*regs)))
		sampler->period = min_t(u64, 2 * sampler->period, SAFE_PERIOD);
	else
		sampler->period = thread->session->sample_period;
}

/* A leader of user mode gets there only by skid, so the address would say nothing. */
static bool shows_kernel(const struct pmk_cpu *cpu)
{
	return cpu->session->may_see_kernel && cpu->pmu.set->leader->modes & PMK_MODE_KERNEL;
}

static __always_inline void take_sample(struct pmk_cpu *cpu, unsigned long ip, bool in_kernel)
{
	struct pmk_thread *thread = cpu->thread;
	struct pmk_sampler *sampler = &thread->sampler;

	freeze(cpu);
	if (events_left(thread) <= 0) {
		if (sampler->sampling)
			report(cpu, thread, !in_kernel || shows_kernel(cpu) ? ip : 0,
			       in_kernel ? PMK_SAMPLE_KERNEL : 0);
		aim_leader(thread, sampler->sampling ? sampler->period : PMK_MAX_SAMPLE_PERIOD);
	}
	thaw(cpu);
}

static void take_deferred(struct pmk_cpu *cpu)
{
	unsigned long ip = cpu->deferred_ip;

	/* A second interrupt in here leaves the work to the next unlock, which bounds this. */
	if (!pmk_cpu_trylock(cpu))
		return;
	cpu->deferred_ip = 0;
	if (cpu->thread && has_leader(cpu, cpu->thread))
		take_sample(cpu, ip, true);
	barrier();
	cpu->locked = false;
}

bool pmk_sample_overflow(struct pt_regs *regs)
{
	struct pmk_cpu *cpu = __this_cpu_read(pmk_busy_cpu);
	unsigned long debug_flags;

	if (!cpu || !has_leader(cpu, cpu->thread))
		return false;
	if (!pmk_cpu_trylock(cpu)) {
		cpu->take_deferred = take_deferred;
		cpu->deferred_ip = instruction_pointer(regs);
		note_overflow();
		return true;
	}
	debug_flags = pmk_arch_mask_debug();
	brake_if_stuck(cpu->thread, regs);
	take_sample(cpu, instruction_pointer(regs), !user_mode(regs));
	pmk_cpu_unlock_tried(cpu);
	pmk_arch_restore_debug(debug_flags);
	return true;
}

void pmk_sample_begin(struct pmk_cpu *cpu, struct pmk_thread *thread)
{
	struct pmk_sampler *sampler = &thread->sampler;
	bool running = has_leader(cpu, thread);

	*sampler = (struct pmk_sampler){ .sampling = true,
					 .period = thread->session->sample_period };
	if (running) {
		/* Begin again, with the whole group read at one instant. */
		freeze(cpu);
		memset64(thread->passes[0].record.counts, 0, thread->session->nr_slots);
	}
	aim_leader(thread, sampler->period);
	if (running)
		thaw(cpu);
}

void pmk_sample_end(struct pmk_cpu *cpu, struct pmk_thread *thread)
{
	bool running = has_leader(cpu, thread);

	if (running)
		freeze(cpu);
	report(cpu, thread, 0, PMK_SAMPLE_REMAINDER);
	thread->sampler.sampling = false;
	aim_leader(thread, PMK_MAX_SAMPLE_PERIOD);
	if (running)
		thaw(cpu);
}

/* The leader may have overflowed as the thread was leaving a CPU, too late for a sample. */
void pmk_sample_load(struct pmk_thread *thread)
{
	aim_leader(thread,
		   thread->sampler.sampling ? max(events_left(thread), 1) : PMK_MAX_SAMPLE_PERIOD);
}

void pmk_sample_unload(struct pmk_cpu *cpu)
{
	if (events_left(cpu->thread) <= 0)
		note_overflow();
}
