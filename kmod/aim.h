/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where each region's triggers point. The caller holds the CPU's lock, and has
 * loaded a thread. What every pass needs is inline.
 */
#ifndef PMK_AIM_H
#define PMK_AIM_H

#include "cpu.h"
#include "thread.h"

#define for_each_trigger(trigger, cpu, pass)                                   \
	for (struct pmk_trigger *trigger = pmk_triggers_of(cpu, pass),         \
				*_end = trigger + (pass)->region->nr_triggers; \
	     trigger < _end; trigger++)

/* All of the CPU's triggers: for the loaded thread, or nowhere. */
void pmk_aim_all(struct pmk_cpu *cpu);
void pmk_aim_nowhere(struct pmk_cpu *cpu);

/* Those of one region, after a change in @pass. */
void pmk_aim_region(struct pmk_cpu *cpu, struct pmk_pass *pass);

/* As the loaded thread enters a system call, in which anything may happen. */
void pmk_aim_settle(struct pmk_cpu *cpu);

/* Sets the step's two ends, from the instruction that the thread is at. */
void pmk_plan_step(struct pmk_cpu *cpu, struct pmk_pass *pass, struct pt_regs *regs, bool retry);
void pmk_cancel_step(struct pmk_cpu *cpu, struct pmk_pass *pass);

/* Where the trigger belongs when no instruction is being stepped. */
unsigned long pmk_target_of(const struct pmk_pass *pass, enum pmk_role role);

static inline struct pmk_trigger *pmk_triggers_of(const struct pmk_cpu *cpu,
						  const struct pmk_pass *pass)
{
	return cpu->triggers[pass->record.region];
}

static __always_inline unsigned long pmk_point_of(const struct pmk_pass *pass, enum pmk_role role)
{
	return READ_ONCE(pass->points[role]);
}

static __always_inline unsigned long pmk_next_start(const struct pmk_pass *pass, bool plain)
{
	if (!plain && READ_ONCE(pass->region->exhausted))
		return PMK_NOWHERE;
	return pmk_point_of(pass, PMK_START);
}

/* Takes the triggers out of the way of the instruction that is being stepped. */
static __always_inline void pmk_make_way(struct pmk_cpu *cpu, struct pmk_pass *pass)
{
	bool is_range = pass->region->kind == PMK_REGION_RANGE;
	unsigned int moved = 0;

	for_each_trigger(trigger, cpu, pass) {
		if (trigger->on_data)
			pmk_trigger_move(trigger, PMK_NOWHERE);
		else if (trigger->address == pass->step_from ||
			 (is_range && trigger->role == PMK_SPARE))
			pmk_trigger_move(trigger, pass->step_to);
		else
			continue;
		moved++;
	}
	pass->step_alone = moved == 1;
}

/*
 * Where no flag takes a thread past a trigger that stays, the trigger waits at
 * the next instruction for one more trap. The kernel's own single step is not
 * exported, and does not survive a system call.
 */
static __always_inline void pmk_step_over(struct pmk_cpu *cpu, struct pmk_pass *pass,
					  struct pt_regs *regs, bool retry)
{
	unsigned long ip = instruction_pointer(regs);

	if (ip == pass->step_from && pass->step_straight)
		pass->step_to = ip + PMK_ARCH_CODE_LENGTH;
	else
		pmk_plan_step(cpu, pass, regs, retry);
	pmk_make_way(cpu, pass);
}

static __always_inline bool pmk_would_trap_again(const struct pmk_trigger *fired, unsigned long ip)
{
	/* Another trigger that is here has a trap of its own, and will see to itself. */
	return fired->on_data || fired->address == ip;
}

static __always_inline void pmk_finish_step(struct pmk_trigger *fired, struct pt_regs *regs)
{
	struct pmk_pass *pass = fired->pass;

	if (unlikely(pass->step_to == pass->step_from)) {
		pmk_step_over(fired->cpu, pass, regs, true);
		return;
	}
	pass->step_to = 0;
	if (pass->step_alone && pmk_target_of(pass, fired->role) == pass->step_from)
		pmk_trigger_move(fired, pass->step_from);
	else
		pmk_aim_region(fired->cpu, pass);
}

#endif /* PMK_AIM_H */
