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

static __always_inline const struct pmk_region *region_of(const struct pmk_pass *pass)
{
	return &pmk_session.regions[pass->region];
}

static __always_inline unsigned long point_of(const struct pmk_thread *thread,
					      const struct pmk_pass *pass, enum pmk_role role)
{
	return READ_ONCE(thread->process->points[pass->region][role]);
}

static __always_inline unsigned long next_start(const struct pmk_thread *thread,
						const struct pmk_pass *pass)
{
	if (unlikely(pmk_session.selective) && READ_ONCE(region_of(pass)->exhausted))
		return PMK_NOWHERE;
	return point_of(thread, pass, PMK_START);
}

static unsigned long target_of(const struct pmk_thread *thread, const struct pmk_pass *pass,
			       enum pmk_role role)
{
	const struct pmk_region *region = region_of(pass);

	if (!pass->inside)
		return role == PMK_START ? next_start(thread, pass) : PMK_NOWHERE;
	if (region->kind == PMK_REGION_FUNCTION)
		return role == PMK_START ? point_of(thread, pass, PMK_START) :
					   pmk_arch_guard(&pass->frame, role);
	if (role == PMK_END || region->nr_triggers == 1)
		return point_of(thread, pass, PMK_END);
	return PMK_NOWHERE;
}

/* The same, but out of the way of an instruction that is being stepped. */
static unsigned long aim_of(const struct pmk_thread *thread, const struct pmk_pass *pass,
			    const struct pmk_trigger *trigger)
{
	unsigned long target = target_of(thread, pass, trigger->role);

	if (!PMK_ARCH_STEPS || !pass->step_to)
		return target;
	if (trigger->on_data)
		return PMK_NOWHERE;
	if (target == pass->step_from ||
	    (trigger->role == PMK_SPARE && region_of(pass)->kind == PMK_REGION_RANGE))
		return pass->step_to;
	return target;
}

/* Someone else has moved a trigger, so passes may have been merged or missed. */
static noinline void recover(struct pmk_thread *thread, struct pmk_trigger *trigger,
			     unsigned long address)
{
	pmk_passes_flag(thread, PMK_HAZARD_TAMPERED);
	pmk_trigger_install(trigger, address);
}

static __always_inline void move(struct pmk_thread *thread, struct pmk_trigger *trigger,
				 unsigned long address)
{
	if (likely(pmk_arch_in_place(trigger)))
		pmk_arch_move(trigger, address);
	else
		recover(thread, trigger, address);
}

static void aim_region(struct pmk_cpu *cpu, const struct pmk_pass *pass)
{
	unsigned int role;

	for (role = 0; role < region_of(pass)->nr_triggers; role++) {
		struct pmk_trigger *trigger = &cpu->triggers[pass->region][role];
		unsigned long address = aim_of(cpu->thread, pass, trigger);

		if (address != trigger->address)
			move(cpu->thread, trigger, address);
	}
}

void pmk_traps_arm(struct pmk_cpu *cpu, struct pmk_thread *thread)
{
	unsigned int i, role;

	for (i = 0; i < pmk_session.nr_regions; i++) {
		for (role = 0; role < pmk_session.regions[i].nr_triggers; role++) {
			struct pmk_trigger *trigger = &cpu->triggers[i][role];

			pmk_trigger_install(trigger, aim_of(thread, &thread->passes[i], trigger));
		}
	}
}

unsigned int pmk_traps_disarm(struct pmk_cpu *cpu)
{
	unsigned int i, role, hazards = 0;

	for (i = 0; i < pmk_session.nr_regions; i++) {
		for (role = 0; role < pmk_session.regions[i].nr_triggers; role++) {
			struct pmk_trigger *trigger = &cpu->triggers[i][role];

			if (!pmk_arch_in_place(trigger))
				hazards = PMK_HAZARD_TAMPERED;
			pmk_trigger_install(trigger, PMK_NOWHERE);
		}
	}
	return hazards;
}

/*
 * Where no flag takes a thread past a trigger that stays, the trigger waits at
 * the next instruction for one more trap. The kernel's own single step is not
 * exported, and does not survive a system call.
 */
static void step_over(struct pmk_cpu *cpu, struct pmk_pass *pass, struct pt_regs *regs, bool retry)
{
	pass->step_from = instruction_pointer(regs);
	/* If the page has just gone, the thread faults it in and traps here again. */
	if (!pmk_arch_next_instruction(regs, &pass->step_to))
		pass->step_to = pass->step_from + (retry ? PMK_ARCH_CODE_LENGTH : 0);
	aim_region(cpu, pass);
}

static bool would_trap_again(const struct pmk_cpu *cpu, const struct pmk_trigger *fired,
			     unsigned long ip)
{
	unsigned int role;

	for (role = 0; role < pmk_session.regions[fired->region].nr_triggers; role++)
		if (cpu->triggers[fired->region][role].address == ip)
			return true;
	return fired->on_data;
}

static void finish_step(struct pmk_cpu *cpu, struct pmk_pass *pass, struct pt_regs *regs)
{
	if (pass->step_to == pass->step_from) {
		step_over(cpu, pass, regs, true);
		return;
	}
	pass->step_to = 0;
	aim_region(cpu, pass);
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

	if (top - sp < NEAR_FRAME || region_of(pass)->in_kernel)
		return true;
	/* A signal handler is part of the pass, on whatever stack. */
	if (on_sig_stack(sp) && !on_sig_stack(top))
		return true;
	return sp < top && share_a_mapping(sp, top);
}

void pmk_traps_check_frames(struct pmk_cpu *cpu, unsigned long sp)
{
	unsigned int i;

	for (i = 0; i < pmk_session.nr_regions; i++) {
		struct pmk_pass *pass = &cpu->thread->passes[i];

		if (pass->inside && region_of(pass)->kind == PMK_REGION_FUNCTION &&
		    !is_within(pass, sp)) {
			pmk_pass_leave(cpu, pass, PMK_END_UNWOUND);
			aim_region(cpu, pass);
		}
	}
}

static __always_inline void at_code_range(struct pmk_cpu *cpu, struct pmk_trigger *trigger,
					  struct pmk_pass *pass, struct pt_regs *regs)
{
	struct pmk_thread *thread = cpu->thread;

	if (pass->inside) {
		unsigned long start;

		pmk_pass_leave(cpu, pass, PMK_END_REACHED);
		start = next_start(thread, pass);
		if (likely(start != trigger->address)) {
			move(thread, trigger, start);
			return;
		}
	}
	move(thread, trigger, point_of(thread, pass, PMK_END));
	pmk_pass_enter(cpu, pass);
}

static bool same_data(const struct pmk_thread *thread, const struct pmk_pass *pass)
{
	const struct pmk_point *points = region_of(pass)->points;

	return next_start(thread, pass) == point_of(thread, pass, PMK_END) &&
	       points[PMK_START].access == points[PMK_END].access;
}

static __always_inline void at_data_range(struct pmk_cpu *cpu, struct pmk_trigger *trigger,
					  struct pmk_pass *pass, struct pt_regs *regs)
{
	if (trigger->role == PMK_END && pass->inside) {
		pmk_pass_leave(cpu, pass, PMK_END_REACHED);
		if (same_data(cpu->thread, pass))
			pmk_pass_enter(cpu, pass);
	} else if (trigger->role == PMK_START && !pass->inside) {
		pmk_pass_enter(cpu, pass);
	}
	aim_region(cpu, pass);
}

/* @guard is the region's PMK_END trigger, and any others follow it. */
static __always_inline void aim_guards(struct pmk_thread *thread, struct pmk_trigger *guard,
				       const struct pmk_frame *frame)
{
	move(thread, guard, frame ? pmk_arch_guard(frame, PMK_END) : PMK_NOWHERE);
	if (PMK_ARCH_STEPS)
		move(thread, guard + 1, frame ? pmk_arch_guard(frame, PMK_SPARE) : PMK_NOWHERE);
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

static __always_inline void at_call(struct pmk_cpu *cpu, struct pmk_trigger *trigger,
				    struct pmk_pass *pass, struct pt_regs *regs)
{
	if (unlikely(pass->inside)) {
		if (continues_call(pass, regs))
			return;
		pmk_pass_leave(cpu, pass, PMK_END_UNWOUND);
	}
	if (unlikely(next_start(cpu->thread, pass) == PMK_NOWHERE)) {
		aim_region(cpu, pass);
		return;
	}
	pmk_arch_read_frame(&pass->frame, regs);
	aim_guards(cpu->thread, trigger + PMK_END, &pass->frame);
	pmk_pass_enter(cpu, pass);
}

static noinline void at_dead_frame(struct pmk_cpu *cpu, struct pmk_pass *pass, struct pt_regs *regs)
{
	struct pmk_trigger *start = cpu->triggers[pass->region];

	pmk_pass_leave(cpu, pass, PMK_END_UNWOUND);
	/* A new call may have revealed it, in a trap that the start has already seen. */
	if (instruction_pointer(regs) == start->address)
		at_call(cpu, start, pass, regs);
	else
		aim_region(cpu, pass);
}

static __always_inline void at_guard(struct pmk_cpu *cpu, struct pmk_trigger *trigger,
				     struct pmk_pass *pass, struct pt_regs *regs)
{
	enum pmk_verdict verdict;

	if (unlikely(!pass->inside))
		return;
	verdict = pmk_arch_judge(&pass->frame, trigger->role, regs);
	if (likely(verdict == PMK_RETURNED)) {
		pmk_pass_leave(cpu, pass, PMK_END_REACHED);
		if (PMK_ARCH_STEPS)
			aim_region(cpu, pass);
		else
			aim_guards(cpu->thread, trigger, NULL);
	} else if (verdict == PMK_UNWOUND) {
		at_dead_frame(cpu, pass, regs);
	}
}

static __always_inline void count_trap(struct pmk_thread *thread, const struct pmk_trigger *trigger,
				       unsigned long ip)
{
	if (likely(ip != thread->trap_ip || thread->trap_triggers & trigger->bit)) {
		thread->traps++;
		thread->trap_ip = ip;
		thread->trap_triggers = trigger->bit;
	} else {
		thread->trap_triggers |= trigger->bit;
	}
}

/* A register held an address that we had moved it from: see pmk_arch_in_place(). */
static noinline void at_stray_trap(struct pmk_cpu *cpu, struct pmk_trigger *trigger)
{
	if (pmk_arch_in_place(trigger))
		return;
	if (cpu->thread) {
		atomic64_inc(&pmk_session.lost_tasks);
		pmk_passes_flag(cpu->thread, PMK_HAZARD_TAMPERED);
	}
	pmk_trigger_install(trigger, trigger->address);
}

typedef void trap_fn(struct pmk_cpu *cpu, struct pmk_trigger *trigger, struct pmk_pass *pass,
		     struct pt_regs *regs);

/* Inlined into a handler for each kind of trigger: a pass has few instructions to spend. */
static __always_inline void handle(struct perf_event *event, struct pt_regs *regs, trap_fn *act)
{
	struct pmk_trigger *trigger = event->overflow_handler_context;
	struct pmk_cpu *cpu = this_cpu_ptr(&pmk_cpu);
	unsigned long ip = instruction_pointer(regs);
	struct pmk_thread *thread = cpu->thread;
	struct pmk_pass *pass;

	if (!pmk_cpu_trylock(cpu))
		return;
	if (unlikely(!thread || (ip != trigger->address && !trigger->on_data))) {
		at_stray_trap(cpu, trigger);
		goto unlock;
	}

	pass = &thread->passes[trigger->region];
	count_trap(thread, trigger, ip);
	if (PMK_ARCH_STEPS && ip == pass->step_to) {
		finish_step(cpu, pass, regs);
		goto unlock;
	}
	if (PMK_ARCH_STEPS)
		pass->step_to = 0;
	/* The scheduler loads a thread a little before it becomes the current one. */
	if (likely(thread->task == current))
		act(cpu, trigger, pass, regs);
	if (PMK_ARCH_STEPS && would_trap_again(cpu, trigger, ip))
		step_over(cpu, pass, regs, false);
unlock:
	pmk_cpu_unlock_tried(cpu);
}

#define DEFINE_HANDLER(name)                                                               \
	static void handle_##name(struct perf_event *event, struct perf_sample_data *data, \
				  struct pt_regs *regs)                                    \
	{                                                                                  \
		handle(event, regs, at_##name);                                            \
	}

DEFINE_HANDLER(code_range)
DEFINE_HANDLER(data_range)
DEFINE_HANDLER(call)
DEFINE_HANDLER(guard)

static int create_trigger(struct pmk_cpu *cpu, unsigned int index, enum pmk_role role)
{
	const struct pmk_region *region = &pmk_session.regions[index];
	struct pmk_trigger *trigger = &cpu->triggers[index][role];
	struct pmk_point like = { .access = PMK_ACCESS_EXECUTE, .length = 1 };
	perf_overflow_handler_t handler;

	if (region->kind == PMK_REGION_RANGE) {
		handler = region->nr_triggers == 1 ? handle_code_range : handle_data_range;
		if (role != PMK_SPARE)
			like = region->points[role];
	} else {
		handler = role == PMK_START ? handle_call : handle_guard;
		if (role == PMK_END && PMK_ARCH_RETURN_ACCESS != PMK_ACCESS_EXECUTE)
			like.access = PMK_ARCH_RETURN_ACCESS;
		else
			like = region->points[PMK_START];
	}

	trigger->region = index;
	trigger->role = role;
	trigger->bit = BIT(index * PMK_NR_ROLES + role);
	return pmk_trigger_create(trigger, cpu->id, &like, region->in_kernel, handler);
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
