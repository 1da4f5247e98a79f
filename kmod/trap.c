// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where each region's triggers point, and what their traps mean.
 *
 * A range between two instructions has one trigger, which moves from the start
 * to the end and back, so that a loop at either costs no traps. A function's
 * start stays armed, or a longjmp would merge two calls into one; its other
 * triggers guard the frame of the outermost call.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "netlink.h"
#include "pass.h"
#include "trap.h"

/* A stack pointer further than this below a frame may be on another stack. */
#define NEAR_FRAME SZ_256K

#define for_each_trigger(trigger, cpu, pass)                                   \
	for (struct pmk_trigger *trigger = triggers_of(cpu, pass),             \
				*_end = trigger + (pass)->region->nr_triggers; \
	     trigger < _end; trigger++)

#define for_each_pass(pass, thread)                                                         \
	for ((pass) = (thread)->passes; (pass) < (thread)->passes + pmk_session.nr_regions; \
	     (pass)++)

static struct pmk_trigger *triggers_of(const struct pmk_cpu *cpu, const struct pmk_pass *pass)
{
	return cpu->triggers[pass->record.region];
}

static __always_inline unsigned long point_of(const struct pmk_pass *pass, enum pmk_role role)
{
	return READ_ONCE(pass->points[role]);
}

static __always_inline unsigned long next_start(const struct pmk_pass *pass, bool plain)
{
	if (!plain && READ_ONCE(pass->region->exhausted))
		return PMK_NOWHERE;
	return point_of(pass, PMK_START);
}

static unsigned long target_of(const struct pmk_pass *pass, enum pmk_role role)
{
	if (!pass->inside)
		return role == PMK_START ? next_start(pass, false) : PMK_NOWHERE;
	if (pass->region->kind == PMK_REGION_FUNCTION)
		return role == PMK_START ? point_of(pass, PMK_START) :
					   pmk_arch_guard(&pass->frame, role);
	if (role == PMK_END || pass->region->nr_triggers == 1)
		return point_of(pass, PMK_END);
	return PMK_NOWHERE;
}

/* Takes the triggers out of the way of the instruction that is being stepped. */
static __always_inline void make_way(struct pmk_cpu *cpu, struct pmk_pass *pass)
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

static void aim_region(struct pmk_cpu *cpu, struct pmk_pass *pass)
{
	for_each_trigger(trigger, cpu, pass) {
		unsigned long address = target_of(pass, trigger->role);

		if (address != trigger->address)
			pmk_trigger_move(trigger, address);
	}
	if (PMK_ARCH_STEPS && pass->step_to)
		make_way(cpu, pass);
}

/* Both go through perf, so that the copy from which KVM reloads the registers is right. */
void pmk_traps_arm(struct pmk_cpu *cpu)
{
	struct pmk_pass *pass;

	for_each_pass(pass, cpu->thread) {
		for_each_trigger(trigger, cpu, pass) {
			trigger->pass = pass;
			pmk_trigger_install(trigger, target_of(pass, trigger->role));
		}
		/* The code may have been replaced. */
		pass->step_straight = false;
		if (PMK_ARCH_STEPS && pass->step_to)
			make_way(cpu, pass);
	}
}

void pmk_traps_disarm(struct pmk_cpu *cpu)
{
	struct pmk_pass *pass;

	for_each_pass(pass, cpu->thread) {
		for_each_trigger(trigger, cpu, pass) {
			pmk_trigger_install(trigger, PMK_NOWHERE);
			trigger->pass = NULL;
		}
	}
}

/*
 * Where no flag takes a thread past a trigger that stays, the trigger waits at
 * the next instruction for one more trap. The kernel's own single step is not
 * exported, and does not survive a system call.
 */
static __always_inline void step_over(struct pmk_cpu *cpu, struct pmk_pass *pass,
				      struct pt_regs *regs, bool retry)
{
	unsigned long ip = instruction_pointer(regs);

	if (ip == pass->step_from && pass->step_straight) {
		pass->step_to = ip + PMK_ARCH_CODE_LENGTH;
	} else if (!pmk_arch_next_instruction(regs, &pass->step_to, &pass->step_straight)) {
		/* The page has just gone. The thread will fault it in, and trap here again. */
		pass->step_to = ip + (retry ? PMK_ARCH_CODE_LENGTH : 0);
		pass->step_straight = false;
	}
	pass->step_from = ip;
	make_way(cpu, pass);
}

static __always_inline bool would_trap_again(const struct pmk_trigger *fired, unsigned long ip)
{
	/* Another trigger that is here has a trap of its own, and will see to itself. */
	return fired->on_data || fired->address == ip;
}

static __always_inline void finish_step(struct pmk_trigger *fired, struct pt_regs *regs)
{
	struct pmk_pass *pass = fired->pass;

	if (unlikely(pass->step_to == pass->step_from)) {
		step_over(fired->cpu, pass, regs, true);
		return;
	}
	pass->step_to = 0;
	if (pass->step_alone && target_of(pass, fired->role) == pass->step_from)
		pmk_trigger_move(fired, pass->step_from);
	else
		aim_region(fired->cpu, pass);
}

static bool share_a_mapping(unsigned long low, unsigned long high)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	bool shared;

	/* The thread came straight from user mode, so it holds no lock that this could need. */
	if (!mmap_read_trylock(mm))
		return true;
	vma = find_vma(mm, high);
	shared = vma && vma->vm_start <= low;
	mmap_read_unlock(mm);
	return shared;
}

/* Could code that the frame's function has called be running with this stack pointer? */
static bool is_within(const struct pmk_pass *pass, unsigned long sp)
{
	unsigned long top = pass->frame.sp;

	if (top - sp < NEAR_FRAME || pass->region->in_kernel)
		return true;
	/* A signal handler is part of the pass, on whatever stack. */
	if (on_sig_stack(sp) && !on_sig_stack(top))
		return true;
	return sp < top && share_a_mapping(sp, top);
}

void pmk_traps_check_frames(struct pmk_cpu *cpu, unsigned long sp)
{
	struct pmk_pass *pass;

	for_each_pass(pass, cpu->thread) {
		if (pass->inside && pass->region->kind == PMK_REGION_FUNCTION &&
		    !is_within(pass, sp)) {
			pmk_pass_leave(cpu, pass, PMK_END_UNWOUND);
			aim_region(cpu, pass);
		}
	}
}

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
		start = next_start(pass, trap->plain);
		if (likely(start != trap->trigger->address)) {
			pmk_trigger_move(trap->trigger, start);
			return;
		}
	}
	pmk_trigger_move(trap->trigger, point_of(pass, PMK_END));
	enter(trap);
}

static bool ends_where_it_starts(const struct pmk_pass *pass)
{
	const struct pmk_point *points = pass->region->points;

	return next_start(pass, false) == point_of(pass, PMK_END) &&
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
	aim_region(trap->cpu, pass);
}

/* @guard is the region's PMK_END trigger, and any others follow it. */
static __always_inline void aim_guards(struct pmk_trigger *guard, const struct pmk_frame *frame)
{
	pmk_trigger_move(guard, frame ? pmk_arch_guard(frame, PMK_END) : PMK_NOWHERE);
	if (PMK_ARCH_STEPS)
		pmk_trigger_move(guard + 1, frame ? pmk_arch_guard(frame, PMK_SPARE) : PMK_NOWHERE);
}

/* A call within a call, or a jump back to the start, belongs to the outermost one. */
static noinline bool continues_call(const struct pmk_pass *pass, struct pt_regs *regs)
{
	struct pmk_frame frame;

	pmk_arch_read_frame(&frame, regs);
	if (frame.sp == pass->frame.sp)
		return frame.return_address == pass->frame.return_address;
	return is_within(pass, frame.sp);
}

static __always_inline void at_call(const struct trap *trap)
{
	struct pmk_pass *pass = trap->pass;

	if (unlikely(pass->inside)) {
		if (continues_call(pass, trap->regs))
			return;
		pmk_pass_leave(trap->cpu, pass, PMK_END_UNWOUND);
	}
	if (!trap->plain && next_start(pass, false) == PMK_NOWHERE) {
		aim_region(trap->cpu, pass);
		return;
	}
	pmk_arch_read_frame(&pass->frame, trap->regs);
	aim_guards(trap->trigger + PMK_END, &pass->frame);
	enter(trap);
}

static noinline void at_dead_frame(struct pmk_cpu *cpu, struct pmk_pass *pass, struct pt_regs *regs)
{
	const struct trap call = { cpu, cpu->thread, triggers_of(cpu, pass), pass, regs, false };

	pmk_pass_leave(cpu, pass, PMK_END_UNWOUND);
	/* A new call may have revealed it, in a trap that the start has already seen. */
	if (instruction_pointer(regs) == call.trigger->address)
		at_call(&call);
	else
		aim_region(cpu, pass);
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
	struct pmk_pass *pass = trap->pass;

	/* An earlier handler of the same trap has moved it. */
	if (!trap->plain && ip != trap->trigger->address && !trap->trigger->on_data)
		return;
	count_trap(trap, ip);

	if (PMK_ARCH_STEPS && unlikely(pass->step_to)) {
		if (ip == pass->step_to) {
			finish_step(trap->trigger, trap->regs);
			return;
		}
		/* A signal has come between. */
		pass->step_to = 0;
		aim_region(trap->cpu, pass);
	}
	/* The scheduler loads a thread a little before it becomes the current one. */
	if (trap->plain || trap->thread->task == current)
		act(trap);
	if (PMK_ARCH_STEPS && would_trap_again(trap->trigger, ip))
		step_over(trap->cpu, pass, trap->regs, false);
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
	else if (role == PMK_END && PMK_ARCH_RETURN_ACCESS != PMK_ACCESS_EXECUTE)
		like.access = PMK_ARCH_RETURN_ACCESS;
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
