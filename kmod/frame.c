// SPDX-License-Identifier: GPL-2.0-only
/* Tells from a stack pointer whether a thread is still inside a call. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#include "aim.h"
#include "frame.h"
#include "pass.h"

/* A stack pointer further than this below a frame may be on another stack. */
#define NEAR_FRAME SZ_256K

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

bool pmk_frame_is_interrupted(const struct pmk_pass *pass, unsigned long sp)
{
	unsigned long top = pass->frame.sp;

	if (pass->region->in_kernel)
		return !object_is_on_stack((void *)sp) && object_is_on_stack((void *)top);
	return on_sig_stack(sp) && !on_sig_stack(top);
}

/* Could code that the frame's function has called be running with this stack pointer? */
static bool is_within(const struct pmk_pass *pass, unsigned long sp)
{
	unsigned long top = pass->frame.sp;

	if (top - sp < NEAR_FRAME || pass->region->in_kernel || pmk_frame_is_interrupted(pass, sp))
		return true;
	return sp < top && share_a_mapping(sp, top);
}

void pmk_frames_check(struct pmk_cpu *cpu, unsigned long sp)
{
	struct pmk_pass *pass;

	for_each_pass(pass, cpu->thread) {
		if (pass->inside && pass->region->kind == PMK_REGION_FUNCTION &&
		    !is_within(pass, sp)) {
			pmk_pass_leave(cpu, pass, PMK_END_UNWOUND);
			pmk_aim_region(cpu, pass);
		}
	}
}

bool pmk_frame_continues(const struct pmk_pass *pass, struct pt_regs *regs)
{
	struct pmk_frame frame;

	pmk_arch_read_frame(&frame, regs);
	if (frame.sp == pass->frame.sp)
		return frame.return_address == pass->frame.return_address;
	return is_within(pass, frame.sp);
}
