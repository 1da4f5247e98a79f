// SPDX-License-Identifier: GPL-2.0-only
/* Where passes begin and end, and what they count. */
#include <string.h>

#include "clock.h"
#include "region/maps.h"
#include "step/step.h"
#include "step/tracee.h"
#include "util.h"

/* A stack pointer that falls further than this at once may have moved to another stack. */
#define LARGE_FRAME (64 << 10)

static enum pmk_region_kind kind_of(const struct step_engine *engine, unsigned int region)
{
	return engine->plan->regions[region].kind;
}

static bool is_spent(const struct step_engine *engine, unsigned int region)
{
	return engine->plan->passes && engine->regions[region].nr_measured >= engine->plan->passes;
}

static void begin_pass(struct step_engine *engine, struct step_thread *thread, unsigned int region)
{
	struct step_region *state = &engine->regions[region];
	struct step_pass *pass = &thread->passes[region];
	const struct pmk_plan *plan = engine->plan;
	uint64_t index = state->nr_begun;

	if (is_spent(engine, region))
		return;

	*pass = (struct step_pass){
		.open = true,
		.measured = index >= plan->skip && (index - plan->skip) % MAX(plan->every, 1) == 0,
		.index = index,
		.began = pmk_now(),
	};
	engine->outcome->reached |= BIT(region);
	state->nr_begun++;
	state->nr_measured += pass->measured;
}

static void report_pass(struct step_engine *engine, const struct step_thread *thread,
			unsigned int region, enum pmk_end end)
{
	const struct step_pass *pass = &thread->passes[region];
	uint64_t now = pmk_now();
	union {
		struct pmk_pass_record record;
		char bytes[sizeof(struct pmk_pass_record) + sizeof(pass->counts)];
	} out = { .record = {
		.header = {
			.type = PMK_RECORD_PASS,
			.size = sizeof(out),
			.cpu = tracee_cpu(thread->tid),
			.pid = thread->pid,
			.tid = thread->tid,
			.time = now,
		},
		.index = pass->index,
		.region = region,
		.end = end,
		.core_types = 1,
		.nr_counts = PMK_NR_STEP_SLOTS,
		.hazards = pass->hazards,
		.ns = now - pass->began,
		.noise[PMK_NOISE_SYSCALLS] = pass->syscalls,
		.noise[PMK_NOISE_SIGNALS] = pass->signals,
	} };
	int ret;

	if (out.record.ns < engine->plan->run.slower_than)
		return;
	memcpy(out.record.counts, pass->counts, sizeof(pass->counts));
	ret = engine->sink->record(engine->sink, &out.record.header);
	engine->failed |= ret < 0;
	engine->wants_stop |= ret > 0;
	engine->nr_records++;
}

static void end_pass(struct step_engine *engine, struct step_thread *thread, unsigned int region,
		     enum pmk_end end)
{
	struct step_pass *pass = &thread->passes[region];

	if (pass->open && pass->measured && !engine->failed && !engine->wants_stop)
		report_pass(engine, thread, region, end);
	pass->open = false;
}

void step_passes_begin_thread(struct step_engine *engine, struct step_thread *thread)
{
	step_for_each_region(region, engine) {
		if (kind_of(engine, region) != PMK_REGION_PROGRAM || thread->passes[region].open)
			continue;
		begin_pass(engine, thread, region);
		if (thread->attached)
			thread->passes[region].hazards |= PMK_HAZARD_ATTACHED;
	}
}

void step_passes_end(struct step_engine *engine, struct step_thread *thread, enum pmk_end end)
{
	step_for_each_region(region, engine) {
		enum pmk_region_kind kind = kind_of(engine, region);
		bool runs_to_exit = kind != PMK_REGION_FUNCTION &&
				    !step_point(engine, region, STEP_END);

		if (runs_to_exit && end == PMK_END_EXIT)
			end_pass(engine, thread, region, PMK_END_REACHED);
		else if (kind != PMK_REGION_PROGRAM || end != PMK_END_EXEC)
			end_pass(engine, thread, region, end);
	}
}

/* The trap for a point; its address is 0 if there is none in this process. */
static struct step_trap trap_at(const struct step_engine *engine, const struct step_thread *thread,
				unsigned int region, enum step_edge edge)
{
	const struct pmk_point *point = step_point(engine, region, edge);

	if (!point)
		return (struct step_trap){};
	return (struct step_trap){ thread->places.points[region][edge], point->access,
				   point->access == PMK_ACCESS_EXECUTE ? 0 : point->length };
}

static bool same_trap(struct step_trap a, struct step_trap b)
{
	return a.address && a.address == b.address && a.access == b.access && a.length == b.length;
}

static void cross_range(struct step_engine *engine, struct step_thread *thread, unsigned int region,
			bool at_start, bool at_end)
{
	if (at_end)
		end_pass(engine, thread, region, PMK_END_REACHED);
	if (at_start && !thread->passes[region].open)
		begin_pass(engine, thread, region);
}

/* A pass that is not measured runs natively, and is seen only at its start and its return. */
static void follow_unmeasured_call(struct step_engine *engine, struct step_thread *thread,
				   unsigned int region, bool at_start)
{
	struct step_pass *pass = &thread->passes[region];
	uint64_t caller_sp = thread->regs.sp + STEP_CALL_PUSHES;
	uint64_t return_address;

	if (thread->regs.pc == pass->return_address && thread->regs.sp >= pass->caller_sp)
		pass->open = false;
	if (!at_start || !pass->open || caller_sp < pass->caller_sp)
		return;

	if (caller_sp > pass->caller_sp ||
	    step_cpu_return_address(thread->tid, &thread->regs, &return_address) ||
	    return_address != pass->return_address)
		pass->open = false;
	else /* Either a jump back to the first instruction, or a new call after a longjmp. */
		engine->regions[region].always_step = true;
}

static void cross_function(struct step_engine *engine, struct step_thread *thread,
			   unsigned int region, bool at_start)
{
	struct step_pass *pass = &thread->passes[region];

	if (pass->open && !pass->measured && !engine->regions[region].always_step)
		follow_unmeasured_call(engine, thread, region, at_start);
	if (!at_start || pass->open)
		return;

	begin_pass(engine, thread, region);
	pass->caller_sp = thread->regs.sp + STEP_CALL_PUSHES;
	if (step_cpu_return_address(thread->tid, &thread->regs, &pass->return_address))
		pass->return_address = 0;
}

void step_passes_arrive(struct step_engine *engine, struct step_thread *thread)
{
	struct step_trap here = { .address = thread->regs.pc };

	step_for_each_region(region, engine) {
		bool at_start = same_trap(here, trap_at(engine, thread, region, STEP_START));

		if (kind_of(engine, region) == PMK_REGION_FUNCTION)
			cross_function(engine, thread, region, at_start);
		else
			cross_range(engine, thread, region, at_start,
				    same_trap(here, trap_at(engine, thread, region, STEP_END)));
	}
}

static bool was_hit(const struct step_thread *thread, unsigned int hits, struct step_trap trap)
{
	for (unsigned int i = 0; i < thread->traps.count; i++)
		if ((hits & BIT(i)) && same_trap(thread->traps.traps[i], trap))
			return true;
	return false;
}

void step_passes_access(struct step_engine *engine, struct step_thread *thread, unsigned int hits)
{
	step_for_each_region(region, engine)
		cross_range(engine, thread, region,
			    was_hit(thread, hits, trap_at(engine, thread, region, STEP_START)),
			    was_hit(thread, hits, trap_at(engine, thread, region, STEP_END)));
}

void step_passes_count(struct step_engine *engine, struct step_thread *thread,
		       const struct step_counts *counts)
{
	engine->nr_instructions += counts->slots[PMK_STEP_INSTRUCTIONS];
	step_for_each_region(region, engine) {
		struct step_pass *pass = &thread->passes[region];

		for (unsigned int slot = 0; slot < PMK_NR_STEP_SLOTS; slot++)
			pass->counts[slot] += counts->slots[slot];
		pass->syscalls += thread->insn.kind == STEP_SYSCALL;
		if (counts->uncertain)
			pass->hazards |= PMK_HAZARD_PTRACED;
	}
}

void step_passes_count_signal(struct step_engine *engine, struct step_thread *thread)
{
	step_for_each_region(region, engine)
		thread->passes[region].signals++;
}

static bool is_on_signal_stack(const struct step_thread *thread, uint64_t sp)
{
	return thread->signal_stack_size && sp - thread->signal_stack <= thread->signal_stack_size;
}

/* Below a stack that grows there is no mapping yet. */
static bool is_on_lower_stack(pid_t tid, uint64_t sp, uint64_t caller_sp)
{
	struct pmk_mapping mapping;
	struct pmk_maps maps;
	bool found;

	pmk_maps_open(&maps, tid);
	found = pmk_maps_find(&maps, sp, &mapping);
	pmk_maps_close(&maps);
	return found && mapping.end < caller_sp;
}

static bool has_left_frame(const struct step_thread *thread, const struct step_pass *pass,
			   const struct step_regs *after)
{
	enum step_kind kind = thread->insn.kind;

	if (is_on_signal_stack(thread, after->sp) && !is_on_signal_stack(thread, pass->caller_sp))
		return false;
	if (after->sp > pass->caller_sp)
		return true;

	/* The function's own frame is gone, so this call is its caller's, as in a catch. */
	if (kind == STEP_CALL && thread->regs.sp == pass->caller_sp && pass->had_frame)
		return true;
	/* Where calls push nothing, a jump at the caller's depth is just a tail call. */
	if (after->sp == pass->caller_sp)
		return !pass->frameless_calls &&
		       (kind == STEP_RETURN || (kind == STEP_JUMP && STEP_CALL_PUSHES));

	return after->sp + LARGE_FRAME < thread->regs.sp &&
	       is_on_lower_stack(thread->tid, after->sp, pass->caller_sp);
}

void step_passes_leave_frames(struct step_engine *engine, struct step_thread *thread,
			      const struct step_regs *after)
{
	step_for_each_region(region, engine) {
		struct step_pass *pass = &thread->passes[region];
		bool returned = thread->insn.kind == STEP_RETURN && after->sp == pass->caller_sp &&
				after->pc == pass->return_address;

		if (pass->open && kind_of(engine, region) == PMK_REGION_FUNCTION &&
		    has_left_frame(thread, pass, after))
			end_pass(engine, thread, region,
				 returned ? PMK_END_REACHED : PMK_END_UNWOUND);
		else if (thread->insn.kind == STEP_CALL && thread->regs.sp == pass->caller_sp)
			pass->frameless_calls++;
		else if (thread->insn.kind == STEP_RETURN && after->sp == pass->caller_sp)
			pass->frameless_calls--;
		else if (after->sp < pass->caller_sp && !pass->frameless_calls)
			pass->had_frame = true;
	}
}

bool step_passes_need_steps(const struct step_engine *engine, const struct step_thread *thread)
{
	step_for_each_region(region, engine) {
		const struct step_pass *pass = &thread->passes[region];

		if (pass->open && (pass->measured || engine->regions[region].always_step))
			return true;
	}
	return false;
}

void step_traps_add(struct step_traps *traps, struct step_trap trap)
{
	for (unsigned int i = 0; i < traps->count; i++)
		if (same_trap(traps->traps[i], trap))
			return;
	if (!trap.address)
		return;
	traps->traps[traps->count++] = trap;
	traps->nr_data += trap.access != PMK_ACCESS_EXECUTE;
}

void step_passes_add_traps(const struct step_engine *engine, const struct step_thread *thread,
			   bool stepping, struct step_traps *traps)
{
	step_for_each_region(region, engine) {
		struct step_trap start = trap_at(engine, thread, region, STEP_START);
		struct step_trap end = trap_at(engine, thread, region, STEP_END);
		const struct step_pass *pass = &thread->passes[region];

		if (is_spent(engine, region) && !(pass->open && pass->measured))
			continue;

		if (stepping) {
			/* Both: one instruction can arrive at one point and touch the other. */
			if (start.access != PMK_ACCESS_EXECUTE)
				step_traps_add(traps, start);
			if (end.access != PMK_ACCESS_EXECUTE)
				step_traps_add(traps, end);
		} else if (pass->open && kind_of(engine, region) == PMK_REGION_FUNCTION) {
			step_traps_add(traps, start);
			step_traps_add(traps,
				       (struct step_trap){ .address = pass->return_address });
		} else {
			step_traps_add(traps, pass->open ? end : start);
		}
	}
}
