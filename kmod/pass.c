// SPDX-License-Identifier: GPL-2.0-only
/* Passes in general: several at once, selected, sampled, traced, timed or cut short. */
#include <linux/sched/clock.h>

#include "pass.h"

/* Sampling and tracing concern the first region only. */
static bool is_first(const struct pmk_pass *pass)
{
	return pass->region == pmk_session.regions;
}

void pmk_passes_init(struct pmk_thread *thread)
{
	unsigned int i;

	for (i = 0; i < pmk_session.nr_regions; i++) {
		struct pmk_pass *pass = &thread->passes[i];

		pass->region = &pmk_session.regions[i];
		pass->points = thread->process ? thread->process->points[i] : NULL;
		pass->record.header.type = PMK_RECORD_PASS;
		pass->record.header.size = struct_size(&pass->record, counts, pmk_session.nr_slots);
		pass->record.header.pid = thread->pid;
		pass->record.header.tid = thread->tid;
		pass->record.region = i;
		pass->record.nr_counts = pmk_session.nr_slots;
	}
}

void pmk_passes_rebase(struct pmk_cpu *cpu)
{
	struct pmk_pass *pass;

	for_each_open_pass(pass, cpu->thread) {
		pass->smis = pmk_pmu_read_smis(&cpu->pmu);
		pmk_pmu_read(&cpu->pmu, pass->bases);
	}
}

void pmk_passes_settle(struct pmk_cpu *cpu)
{
	const struct pmk_pmu_cpu *pmu = &cpu->pmu;
	struct pmk_thread *thread = cpu->thread;
	u32 smis = pmk_pmu_read_smis(pmu);
	struct pmk_pass *pass;
	unsigned int slot;

	pmk_pmu_read(pmu, thread->counts);
	for_each_open_pass(pass, thread) {
		pmk_pass_add_smis(pass, smis);
		for (slot = 0; slot < pmu->nr_slots; slot++) {
			u64 gain = pmk_pmu_gain(pmu, pass->bases[slot], thread->counts[slot]);

			pass->record.counts[slot] += gain;
			pass->record.hazards |= pmk_pmu_judge_gain(pmu, gain);
			pass->bases[slot] = thread->counts[slot];
		}
	}
}

void pmk_pass_disturbed(struct pmk_cpu *cpu, struct pmk_pass *pass, unsigned int hazards)
{
	pass->record.hazards |= hazards;
	pmk_passes_flag(cpu->thread, hazards);
	pmk_passes_settle(cpu);
	if (pmk_pmu_is_held(&cpu->pmu))
		pmk_pmu.ops->start(&cpu->pmu, cpu->thread->counts);
}

/* Is this arrival one that skip, every and passes ask for? */
static bool is_selected(struct pmk_pass *pass)
{
	const struct pmk_session *session = &pmk_session;
	u64 index = pass->record.index, nth;

	if (index < session->skip || (index - session->skip) % session->every)
		return false;
	nth = (index - session->skip) / session->every;
	if (nth >= session->passes - 1)
		WRITE_ONCE(pass->region->exhausted, true);
	return nth < session->passes;
}

/* @cpu is NULL for a thread that has yet to be loaded. */
static void begin(struct pmk_cpu *cpu, struct pmk_thread *thread, struct pmk_pass *pass)
{
	pmk_pass_arrive(pass);
	if (!is_selected(pass))
		return;

	pmk_pass_open(thread, pass, cpu ? pmk_clock_read(&cpu->clock) : local_clock());
	if (pmk_session.flags & PMK_SESSION_CAUSES)
		pmk_causes_begin(thread, pass);
	if (pmk_session.flags & PMK_SESSION_TRACE && is_first(pass))
		thread->tracer = (struct pmk_tracer){ .tracing = true };
	if (cpu)
		pmk_pass_start(cpu, pass);
	if (cpu && thread->tracer.tracing && is_first(pass))
		pmk_trace_start(cpu);
	if (pmk_session.sample_period && is_first(pass))
		pmk_sample_begin(cpu, thread);
}

void pmk_pass_enter(struct pmk_cpu *cpu, struct pmk_pass *pass)
{
	begin(cpu, cpu->thread, pass);
}

void pmk_passes_begin_program(struct pmk_thread *thread, unsigned int hazards)
{
	unsigned int i;

	for (i = 0; i < pmk_session.nr_regions; i++) {
		if (pmk_session.regions[i].kind != PMK_REGION_PROGRAM)
			continue;
		set_bit(i, &pmk_session.placed);
		thread->passes[i].record.hazards = hazards;
		begin(NULL, thread, &thread->passes[i]);
	}
}

/* Its place in the list of open passes, or NULL if it is not being measured. */
static struct pmk_pass **link_of(struct pmk_thread *thread, const struct pmk_pass *pass)
{
	struct pmk_pass **link = &thread->open;

	while (*link && *link != pass)
		link = &(*link)->next_open;
	return *link ? link : NULL;
}

static void report(struct pmk_cpu *cpu, const struct pmk_pass *pass, enum pmk_end end)
{
	size_t size = pass->record.header.size;
	size_t causes_size = pass->causes.count * sizeof(struct pmk_cause);
	struct pmk_pass_record *record;

	if (pass->record.ns < pmk_session.slower_than && end == PMK_END_REACHED)
		return;
	record = pmk_ring_reserve(cpu->ring, size + causes_size);
	if (!record)
		return;
	pmk_arch_copy_words(record, &pass->record, size);
	pmk_arch_copy_words((void *)record + size, pass->causes.rows, causes_size);
	record->header.size += causes_size;
	record->nr_causes = pass->causes.count;
	record->end = end;
	pmk_ring_commit(cpu->ring);
}

/* The pass has all its counts, but for those that sampling may still add. */
static void finish(struct pmk_cpu *cpu, struct pmk_thread *thread, struct pmk_pass **link,
		   enum pmk_end end)
{
	struct pmk_pass *pass = *link;

	pmk_pass_complete(thread, pass, cpu->id, pmk_clock_read(&cpu->clock));
	/* If the call was left unseen, what looked like recursion was not. */
	if (end != PMK_END_REACHED && pass->nested_in == pass->record.index + 1)
		pass->record.hazards |= PMK_HAZARD_HIDDEN_CALLS;
	if (pmk_session.sample_period && is_first(pass))
		pmk_sample_end(cpu, thread);
	if (thread->tracer.tracing && is_first(pass)) {
		if (cpu->thread == thread)
			pmk_trace_stop(cpu);
		thread->tracer.tracing = false;
	}
	if (pmk_session.flags & PMK_SESSION_CAUSES)
		pmk_causes_end(thread, pass);
	*link = pass->next_open;
	report(cpu, pass, end);
}

void pmk_pass_leave(struct pmk_cpu *cpu, struct pmk_pass *pass, enum pmk_end end)
{
	struct pmk_pass **link = link_of(cpu->thread, pass);
	unsigned int hazards;

	pass->inside = false;
	if (!link)
		return;
	pmk_passes_settle(cpu);
	hazards = pmk_pmu_verify(&cpu->pmu);
	if (hazards)
		pmk_pass_disturbed(cpu, pass, hazards);
	finish(cpu, cpu->thread, link, end);
}

void pmk_passes_end(struct pmk_cpu *cpu, struct pmk_thread *thread, enum pmk_end end)
{
	unsigned int i;

	pmk_clock_set(&cpu->clock);
	for (i = 0; i < pmk_session.nr_regions; i++) {
		const struct pmk_region *region = &pmk_session.regions[i];
		bool ends_at_exit = region->kind != PMK_REGION_FUNCTION && !region->has_end;
		struct pmk_pass *pass = &thread->passes[i];
		struct pmk_pass **link = link_of(thread, pass);

		if (end == PMK_END_EXEC && region->kind == PMK_REGION_PROGRAM)
			continue;
		pass->inside = false;
		pass->step_to = 0;
		if (!link)
			continue;
		if (cpu->ring) {
			finish(cpu, thread, link,
			       end == PMK_END_EXIT && ends_at_exit ? PMK_END_REACHED : end);
		} else {
			*link = pass->next_open;
			atomic64_inc(&pmk_session.lost_tasks);
		}
	}
}
