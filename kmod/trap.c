// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a trap means: a pass begins, ends or goes on.
 *
 * A range between two instructions has one trigger, which moves from the start
 * to the end and back, so that a loop at either costs no traps. A function's
 * start stays armed, or a longjmp would merge two calls into one; its other
 * triggers guard the frame of the outermost call.
 */
#include <linux/slab.h>

#include "aim.h"
#include "frame.h"
#include "netlink.h"
#include "pass.h"
#include "trap.h"

/* One trap at one trigger. Its users are inlined, so it lives in registers. */
struct trap {
	struct pmk_cpu *cpu;
	struct pmk_thread *thread;
	struct pmk_trigger *trigger;
	struct pmk_pass *pass;
	struct pt_regs *regs;
	bool plain; /* a constant: see struct pmk_session */
};

static __always_inline void enter(const struct trap *trap)
{
	pmk_pass_enter_quickly(trap->cpu, trap->thread, trap->pass, trap->plain);
}

static __always_inline void leave(const struct trap *trap)
{
	pmk_pass_leave_quickly(trap->cpu, trap->thread, trap->pass, trap->plain);
}

static __always_inline void at_code_range(const struct trap *trap)
{
	struct pmk_pass *pass = trap->pass;

	if (pass->inside) {
		unsigned long start;

		leave(trap);
		start = pmk_next_start(pass, trap->plain);
		if (likely(start != trap->trigger->address)) {
			pmk_trigger_move(trap->trigger, start);
			return;
		}
	}
	pmk_trigger_move(trap->trigger, pmk_point_of(pass, PMK_END));
	enter(trap);
}

static bool ends_where_it_starts(const struct pmk_pass *pass)
{
	const struct pmk_point *points = pass->region->points;

	return pmk_next_start(pass, false) == pmk_point_of(pass, PMK_END) &&
	       points[PMK_START].access == points[PMK_END].access;
}

static __always_inline void at_data_range(const struct trap *trap)
{
	struct pmk_pass *pass = trap->pass;

	if (trap->trigger->role == PMK_END && pass->inside) {
		leave(trap);
		if (ends_where_it_starts(pass))
			enter(trap);
	} else if (trap->trigger->role == PMK_START && !pass->inside) {
		enter(trap);
	}
	pmk_aim_region(trap->cpu, pass);
}

/* @guard is the region's PMK_END trigger, and any others follow it. */
static __always_inline void aim_guards(struct pmk_trigger *guard, const struct pmk_frame *frame)
{
	pmk_trigger_move(guard, frame ? pmk_arch_guard(frame, PMK_END) : PMK_NOWHERE);
	if (PMK_ARCH_STEPS)
		pmk_trigger_move(guard + 1, frame ? pmk_arch_guard(frame, PMK_SPARE) : PMK_NOWHERE);
}

static __always_inline void at_call(const struct trap *trap)
{
	struct pmk_pass *pass = trap->pass;

	if (unlikely(pass->inside)) {
		if (pmk_frame_continues(trap->thread, pass, trap->regs))
			return;
		pmk_pass_leave(trap->cpu, pass, PMK_END_UNWOUND);
	}
	if (!trap->plain && pmk_next_start(pass, false) == PMK_NOWHERE) {
		pmk_aim_region(trap->cpu, pass);
		return;
	}
	pmk_arch_read_frame(&pass->frame, trap->regs);
	aim_guards(trap->trigger + PMK_END, &pass->frame);
	enter(trap);
}

static noinline void at_dead_frame(struct pmk_cpu *cpu, struct pmk_pass *pass, struct pt_regs *regs)
{
	const struct trap call = {
		cpu, cpu->thread, pmk_triggers_of(cpu, pass), pass, regs, false
	};

	/* A handler's stack may lie above the frame, and an unwinder there reads it. */
	if (pmk_frame_is_interrupted(cpu->thread, pass, regs->sp))
		return;
	pmk_pass_leave(cpu, pass, PMK_END_UNWOUND);
	/* A new call may have revealed it, in a trap that the start has already seen. */
	if (instruction_pointer(regs) == call.trigger->address)
		at_call(&call);
	else
		pmk_aim_region(cpu, pass);
}

static __always_inline void at_guard(const struct trap *trap)
{
	struct pmk_pass *pass = trap->pass;
	enum pmk_verdict verdict;

	if (unlikely(!pass->inside))
		return;
	verdict = pmk_arch_judge(&pass->frame, trap->trigger->role, trap->regs);
	if (likely(verdict == PMK_RETURNED)) {
		leave(trap);
		aim_guards(trap->trigger, NULL);
	} else if (verdict == PMK_UNWOUND) {
		at_dead_frame(trap->cpu, pass, trap->regs);
	}
}

/* Several triggers can share a trap, which counts once. */
static __always_inline void count_trap(const struct trap *trap, unsigned long ip)
{
	struct pmk_thread *thread = trap->thread;
	struct pmk_pass *pass;

	/* Between passes this counts for nothing: the next one starts from zero. */
	if (trap->plain) {
		trap->pass->record.triggers++;
		return;
	}
	if (ip == thread->trap_ip && !(thread->trap_triggers & trap->trigger->bit)) {
		thread->trap_triggers |= trap->trigger->bit;
		return;
	}
	thread->trap_ip = ip;
	thread->trap_triggers = trap->trigger->bit;
	for_each_open_pass(pass, thread)
		pass->record.triggers++;
}

static __always_inline void dispatch(const struct trap *trap, void (*act)(const struct trap *))
{
	unsigned long ip = instruction_pointer(trap->regs);

	count_trap(trap, ip);

	if (PMK_ARCH_STEPS && unlikely(trap->pass->step_to)) {
		if (ip == trap->pass->step_to) {
			pmk_finish_step(trap->trigger, trap->regs);
			return;
		}
		/* Another trigger has come first. */
		pmk_cancel_step(trap->cpu, trap->pass);
	}
	/* The scheduler loads a thread a little before it becomes the current one. */
	if (trap->plain || trap->thread->task == current)
		act(trap);
	if (PMK_ARCH_STEPS && pmk_would_trap_again(trap->trigger, ip))
		pmk_step_over(trap->cpu, trap->pass, trap->regs, false);
}

/*
 * x86 takes a kernel breakpoint on a stack that must not be entered twice, with
 * all breakpoints off. Perf's driver would turn them on, so a stale trigger has
 * to wait for the next system call or switch, and the pass is lost.
 */
static __always_inline bool must_wait(const struct trap *trap)
{
	if (PMK_ARCH_STEPS || !in_nmi())
		return false;
	for_each_trigger(trigger, trap->cpu, trap->pass)
		trap->cpu->has_stale_triggers |= pmk_trigger_is_stale(trigger);
	if (!trap->cpu->has_stale_triggers)
		return false;
	atomic64_inc(&pmk_session.lost_tasks);
	pmk_passes_flag(trap->thread, PMK_HAZARD_TAMPERED);
	return true;
}

/*
 * A plain session has no sampling and no kernel breakpoint, so with interrupts
 * off nothing can come that would need the lock.
 */
static __always_inline void handle(struct perf_event *event, struct pt_regs *regs, bool plain,
				   void (*act)(const struct trap *))
{
	struct pmk_trigger *trigger = event->overflow_handler_context;
	struct pmk_cpu *cpu = trigger->cpu;
	const struct trap trap = { cpu, cpu->thread, trigger, trigger->pass, regs, plain };

	if (unlikely(!trap.pass || trigger->address == PMK_NOWHERE) ||
	    (!plain && !pmk_cpu_trylock(cpu)))
		return;
	/* An earlier handler of the same trap may have moved it. */
	if (plain || ((trigger->on_data || trigger->address == instruction_pointer(regs)) &&
		      !must_wait(&trap)))
		dispatch(&trap, act);
	if (!plain)
		pmk_cpu_unlock_tried(cpu);
}

#define DEFINE_HANDLER(name, plain, act)                                          \
	static void name(struct perf_event *event, struct perf_sample_data *data, \
			 struct pt_regs *regs)                                    \
	{                                                                         \
		handle(event, regs, plain, act);                                  \
	}

DEFINE_HANDLER(on_plain_code_range, true, at_code_range)
DEFINE_HANDLER(on_plain_call, true, at_call)
DEFINE_HANDLER(on_plain_guard, true, at_guard)
DEFINE_HANDLER(on_code_range, false, at_code_range)
DEFINE_HANDLER(on_data_range, false, at_data_range)
DEFINE_HANDLER(on_call, false, at_call)
DEFINE_HANDLER(on_guard, false, at_guard)

static perf_overflow_handler_t handler_for(const struct pmk_region *region, enum pmk_role role)
{
	bool plain = pmk_session.plain;

	if (region->kind == PMK_REGION_FUNCTION && role == PMK_START)
		return plain ? on_plain_call : on_call;
	if (region->kind == PMK_REGION_FUNCTION)
		return plain ? on_plain_guard : on_guard;
	if (region->nr_triggers == 1)
		return plain ? on_plain_code_range : on_code_range;
	return on_data_range;
}

static int create_trigger(struct pmk_cpu *cpu, unsigned int index, enum pmk_role role)
{
	const struct pmk_region *region = &pmk_session.regions[index];
	struct pmk_trigger *trigger = &cpu->triggers[index][role];
	struct pmk_point like = { .access = PMK_ACCESS_EXECUTE, .length = 1 };

	if (region->kind == PMK_REGION_RANGE && role != PMK_SPARE)
		like = region->points[role];
	else if (role == PMK_END && PMK_ARCH_WATCHES_RETURN)
		like.access = PMK_ACCESS_READ_WRITE;
	else if (region->kind == PMK_REGION_FUNCTION)
		like = region->points[PMK_START];

	trigger->cpu = cpu;
	trigger->role = role;
	trigger->bit = BIT(index * PMK_NR_ROLES + role);
	return pmk_trigger_create(trigger, cpu->id, &like, region->in_kernel,
				  handler_for(region, role));
}

int pmk_traps_create(struct pmk_cpu *cpu, struct netlink_ext_ack *extack)
{
	unsigned int i, role;
	int err = 0;

	cpu->triggers = kcalloc(pmk_session.nr_regions, sizeof(*cpu->triggers), GFP_KERNEL);
	if (!cpu->triggers)
		return -ENOMEM;
	for (i = 0; i < pmk_session.nr_regions && !err; i++)
		for (role = 0; role < pmk_session.regions[i].nr_triggers && !err; role++)
			err = create_trigger(cpu, i, role);

	if (err == -ENOSPC)
		return pmk_refuse(extack, err, PMK_ARCH_TRIGGER_LIMIT);
	if (err == -EINVAL)
		return pmk_refuse(extack, err,
				  "the kernel cannot safely trap at that address; choose another");
	return err;
}

void pmk_traps_destroy(struct pmk_cpu *cpu)
{
	unsigned int i, role;

	if (!cpu->triggers)
		return;
	for (i = 0; i < pmk_session.nr_regions; i++)
		for (role = 0; role < PMK_NR_ROLES; role++)
			pmk_trigger_destroy(&cpu->triggers[i][role]);
	kfree(cpu->triggers);
	cpu->triggers = NULL;
}
