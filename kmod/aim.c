// SPDX-License-Identifier: GPL-2.0-only
#include "aim.h"
#include "pass.h"

unsigned long pmk_target_of(const struct pmk_pass *pass, enum pmk_role role)
{
	if (!pass->inside)
		return role == PMK_START ? pmk_next_start(pass, false) : PMK_NOWHERE;
	if (pass->region->kind == PMK_REGION_FUNCTION)
		return role == PMK_START ? pmk_point_of(pass, PMK_START) :
					   pmk_arch_guard(&pass->frame, role);
	if (role == PMK_END || pass->region->nr_triggers == 1)
		return pmk_point_of(pass, PMK_END);
	return PMK_NOWHERE;
}

void pmk_aim_region(struct pmk_cpu *cpu, struct pmk_pass *pass)
{
	for_each_trigger(trigger, cpu, pass) {
		unsigned long address = pmk_target_of(pass, trigger->role);

		if (address != trigger->address)
			pmk_trigger_move(trigger, address);
	}
	if (PMK_ARCH_STEPS && pass->step_to)
		pmk_make_way(cpu, pass);
}

void pmk_aim_all(struct pmk_cpu *cpu)
{
	struct pmk_pass *pass;

	cpu->has_stale_triggers = false;
	for_each_pass(pass, cpu->thread) {
		for_each_trigger(trigger, cpu, pass) {
			trigger->pass = pass;
			pmk_trigger_install(trigger, pmk_target_of(pass, trigger->role));
		}
		/* The code may have been replaced. */
		pass->step_straight = false;
		if (pass->step_to == PMK_NOWHERE)
			pass->step_to = 0;
		if (PMK_ARCH_STEPS && pass->step_to)
			pmk_make_way(cpu, pass);
	}
}

void pmk_aim_nowhere(struct pmk_cpu *cpu)
{
	struct pmk_pass *pass;

	for_each_pass(pass, cpu->thread) {
		for_each_trigger(trigger, cpu, pass) {
			pmk_trigger_install(trigger, PMK_NOWHERE);
			trigger->pass = NULL;
		}
	}
}

void pmk_aim_settle(struct pmk_cpu *cpu)
{
	struct pmk_pass *pass;

	if (unlikely(cpu->has_stale_triggers))
		pmk_aim_all(cpu);
	for_each_pass(pass, cpu->thread) {
		if (PMK_ARCH_STEPS && pass->step_to == PMK_NOWHERE)
			pmk_cancel_step(cpu, pass);
		for_each_trigger(trigger, cpu, pass)
			if (PMK_ARCH_RELOADS_TRIGGERS && trigger->address != trigger->installed)
				pmk_trigger_install(trigger, trigger->address);
	}
}

/* Would an exclusive sequence trap again on its next try, and so fail for ever? */
static bool traps_on_retry(const struct pmk_pass *pass)
{
	const struct pmk_point *points = pass->region->points;

	if (points[PMK_START].access == PMK_ACCESS_EXECUTE &&
	    points[PMK_END].access == PMK_ACCESS_EXECUTE)
		return true;
	return pmk_point_of(pass, PMK_START) / PMK_ARCH_DATA_ALIGNMENT ==
	       pmk_point_of(pass, PMK_END) / PMK_ARCH_DATA_ALIGNMENT;
}

void pmk_plan_step(struct pmk_cpu *cpu, struct pmk_pass *pass, struct pt_regs *regs, bool retry)
{
	enum pmk_step step = pmk_arch_next_instruction(regs, &pass->step_to);
	unsigned long ip = instruction_pointer(regs);

	pass->step_from = ip;
	pass->step_straight = step == PMK_STEP_STRAIGHT;
	if (step == PMK_STEP_UNREADABLE) {
		/* The page has just gone. The thread will fault it in, and trap here again. */
		pass->step_to = ip + (retry ? PMK_ARCH_CODE_LENGTH : 0);
	} else if (step == PMK_STEP_EXCLUSIVE && traps_on_retry(pass)) {
		/* The trigger stands aside until the next system call or switch. */
		pass->step_to = PMK_NOWHERE;
		pmk_passes_flag(cpu->thread, PMK_HAZARD_STOOD_ASIDE);
		atomic64_inc(&pmk_session.lost_tasks);
	}
}

void pmk_cancel_step(struct pmk_cpu *cpu, struct pmk_pass *pass)
{
	pass->step_to = 0;
	pmk_aim_region(cpu, pass);
}
