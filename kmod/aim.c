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

/* Both go through perf, so that the copy from which KVM reloads the registers is right. */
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
