// SPDX-License-Identifier: GPL-2.0-only
/* A pass is the difference between two readings of its thread's running totals. */
#include <linux/math64.h>
#include <linux/sched/clock.h>

#include "pass.h"

/* Is this arrival one that skip, every and passes ask for? */
static bool is_selected(struct pmk_region *region, u64 index)
{
	const struct pmk_session *session = &pmk_session;
	u64 nth;

	if (index < session->skip || (index - session->skip) % session->every)
		return false;
	nth = (index - session->skip) / session->every;
	if (nth >= session->passes - 1)
		WRITE_ONCE(region->exhausted, true);
	return nth < session->passes;
}

static __always_inline u64 faults_of(const struct task_struct *task)
{
	return task->min_flt + task->maj_flt;
}

static __always_inline unsigned int hazards_of(struct task_struct *task)
{
	unsigned int hazards = 0;

	if (unlikely(pmk_arch_hides_syscalls(task)))
		hazards |= PMK_HAZARD_FILTERED;
	if (unlikely(task->ptrace))
		hazards |= PMK_HAZARD_PTRACED;
	return hazards;
}

/* Everything but the counters, which are read last. False if it is not to be measured. */
static __always_inline bool open_pass(struct pmk_thread *thread, struct pmk_pass *pass,
				      unsigned int hazards)
{
	struct pmk_region *region = &pmk_session.regions[pass->region];

	pass->inside = true;
	pass->index = atomic64_fetch_inc_relaxed(&region->arrivals);
	if (unlikely(pmk_session.selective) && !is_selected(region, pass->index))
		return false;

	pass->hazards = hazards | hazards_of(thread->task);
	memset(pass->noise, 0, sizeof(pass->noise));
	pass->noise[PMK_NOISE_FAULTS] = -faults_of(thread->task);
	pass->traps = thread->traps;
	pass->time = local_clock();
	return true;
}

static __always_inline void start_counting(struct pmk_thread *thread, struct pmk_pass *pass)
{
	unsigned int slot;

	pass->counts.smis = thread->counts.smis;
	for (slot = 0; slot < pmk_session.nr_slots; slot++)
		pass->counts.slots[slot] = thread->counts.slots[slot];
	pass->next_open = thread->open;
	/* NMIs walk the list. */
	barrier();
	thread->open = pass;
}

/* @cpu is NULL for a thread that has yet to be loaded. */
static noinline void begin_elaborate(struct pmk_cpu *cpu, struct pmk_thread *thread,
				     struct pmk_pass *pass)
{
	if (pmk_session.flags & PMK_SESSION_CAUSES)
		pmk_causes_begin(thread, pass);
	if (pmk_session.sample_period && !pass->region)
		pmk_sample_begin(cpu, thread);
	if (pmk_session.flags & PMK_SESSION_TRACE && !pass->region) {
		thread->tracer = (struct pmk_tracer){ .tracing = true };
		if (cpu)
			pmk_trace_start(cpu);
	}
}

static noinline void end_elaborate(struct pmk_cpu *cpu, struct pmk_thread *thread,
				   struct pmk_pass *pass)
{
	if (thread->tracer.tracing && !pass->region) {
		if (cpu->thread == thread)
			pmk_trace_stop(cpu);
		thread->tracer.tracing = false;
	}
	if (pmk_session.sample_period && !pass->region)
		pmk_sample_end(cpu, thread);
	if (pmk_session.flags & PMK_SESSION_CAUSES)
		pmk_causes_end(thread, pass);
}

void pmk_pass_enter(struct pmk_cpu *cpu, struct pmk_pass *pass)
{
	struct pmk_thread *thread = cpu->thread;

	if (!open_pass(thread, pass, cpu->hazards))
		return;
	pass->core_types = cpu->core_types;
	pmk_passes_flag(thread, pmk_pmu_read(&cpu->pmu, &thread->counts));
	start_counting(thread, pass);
	if (unlikely(pmk_session.elaborate))
		begin_elaborate(cpu, thread, pass);
}

void pmk_passes_begin_program(struct pmk_thread *thread, unsigned int hazards)
{
	unsigned int i;

	for (i = 0; i < pmk_session.nr_regions; i++) {
		if (pmk_session.regions[i].kind != PMK_REGION_PROGRAM)
			continue;
		set_bit(i, &pmk_session.placed);
		if (!open_pass(thread, &thread->passes[i], hazards))
			continue;
		start_counting(thread, &thread->passes[i]);
		begin_elaborate(NULL, thread, &thread->passes[i]);
	}
}

/* False if it was not being measured. */
static __always_inline bool close_pass(struct pmk_thread *thread, struct pmk_pass *pass)
{
	struct pmk_pass **link;

	pass->inside = false;
	for (link = &thread->open; *link; link = &(*link)->next_open) {
		if (likely(*link == pass)) {
			*link = pass->next_open;
			return true;
		}
	}
	return false;
}

static __always_inline void report(struct pmk_cpu *cpu, struct pmk_thread *thread,
				   struct pmk_pass *pass, enum pmk_end end)
{
	unsigned int slot, nr_slots = pmk_session.nr_slots;
	struct pmk_pass_record *record;
	u64 now = local_clock();
	/* The clocks of two CPUs may differ a little. */
	u64 ns = max_t(s64, now - pass->time, 1);
	size_t causes_size = 0;

	pass->noise[PMK_NOISE_FAULTS] += faults_of(thread->task);
	pass->noise[PMK_NOISE_SMIS] = thread->counts.smis - pass->counts.smis;
	if (unlikely(pmk_session.elaborate)) {
		end_elaborate(cpu, thread, pass);
		if (ns <= pmk_session.slower_than && end == PMK_END_REACHED)
			return;
		causes_size = pass->causes.count * sizeof(struct pmk_cause);
	}

	record = pmk_record_reserve(cpu, thread, PMK_RECORD_PASS,
				    sizeof(*record) + nr_slots * sizeof(u64) + causes_size, now);
	if (unlikely(!record))
		return;
	record->index = pass->index;
	record->region = pass->region;
	record->end = end;
	record->core_types = pass->core_types;
	record->nr_counts = nr_slots;
	record->nr_causes = pass->causes.count;
	record->reserved = 0;
	record->hazards = pass->hazards | hazards_of(thread->task);
	record->ns = ns;
	record->triggers = thread->traps - pass->traps;
	memcpy(record->noise, pass->noise, sizeof(record->noise));
	for (slot = 0; slot < nr_slots; slot++)
		record->counts[slot] = thread->counts.slots[slot] - pass->counts.slots[slot];
	if (unlikely(causes_size))
		memcpy(&record->counts[nr_slots], pass->causes.rows, causes_size);
	pmk_ring_commit(cpu->ring);
}

void pmk_pass_leave(struct pmk_cpu *cpu, struct pmk_pass *pass, enum pmk_end end)
{
	struct pmk_thread *thread = cpu->thread;
	unsigned int hazards;

	if (!close_pass(thread, pass))
		return;
	hazards = pmk_pmu_read(&cpu->pmu, &thread->counts);
	hazards |= pmk_pmu_verify(&cpu->pmu, &thread->counts);
	if (unlikely(hazards)) {
		pass->hazards |= hazards;
		pmk_passes_flag(thread, hazards);
	}
	report(cpu, thread, pass, end);
}

void pmk_passes_end(struct pmk_cpu *cpu, struct pmk_thread *thread, enum pmk_end end)
{
	unsigned int i;

	for (i = 0; i < pmk_session.nr_regions; i++) {
		const struct pmk_region *region = &pmk_session.regions[i];
		bool ends_at_exit = region->kind != PMK_REGION_FUNCTION && !region->has_end;
		struct pmk_pass *pass = &thread->passes[i];

		if (end == PMK_END_EXEC && region->kind == PMK_REGION_PROGRAM)
			continue;
		pass->step_to = 0;
		if (!close_pass(thread, pass))
			continue;
		if (cpu->ring)
			report(cpu, thread, pass,
			       end == PMK_END_EXIT && ends_at_exit ? PMK_END_REACHED : end);
		else
			atomic64_inc(&pmk_session.lost_tasks);
	}
}
