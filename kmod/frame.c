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

/* A stack that grows has no mapping yet below its start, and mlock() cuts one into pieces. */
static bool is_one_stack(struct mm_struct *mm, unsigned long low, unsigned long high)
{
	struct vm_area_struct *vma = find_vma(mm, low);

	if (!vma || (low < vma->vm_start && !(vma->vm_flags & VM_GROWSDOWN)))
		return false;
	while (vma->vm_end <= high) {
		struct vm_area_struct *next = vma_lookup(mm, vma->vm_end);

		if (!next || !(vma->vm_flags & next->vm_flags & VM_GROWSDOWN))
			return false;
		vma = next;
	}
	return true;
}

static bool share_a_stack(unsigned long low, unsigned long high)
{
	struct mm_struct *mm = current->mm;
	bool shared;

	/* The thread came straight from user mode, so it holds no lock that this could need. */
	if (!mmap_read_trylock(mm))
		return true;
	shared = is_one_stack(mm, low, high);
	mmap_read_unlock(mm);
	return shared;
}

bool pmk_frame_is_interrupted(const struct pmk_thread *thread, const struct pmk_pass *pass,
			      unsigned long sp)
{
	unsigned long top = pass->frame.sp;

	if (pass->region->in_kernel)
		return !object_is_on_stack((void *)sp) && object_is_on_stack((void *)top);
	return pmk_on_signal_stack(&thread->signals, sp) &&
	       !pmk_on_signal_stack(&thread->signals, top);
}

/* Could code that the frame's function has called be running with this stack pointer? */
static bool is_within(const struct pmk_thread *thread, const struct pmk_pass *pass,
		      unsigned long sp)
{
	unsigned long top = pass->frame.sp;

	if (top - sp < NEAR_FRAME || pass->region->in_kernel ||
	    pmk_frame_is_interrupted(thread, pass, sp))
		return true;
	return sp < top && share_a_stack(sp, top);
}

void pmk_frames_check(struct pmk_cpu *cpu, unsigned long sp)
{
	struct pmk_pass *pass;

	for_each_pass(pass, cpu->thread) {
		if (pass->inside && pass->region->kind == PMK_REGION_FUNCTION &&
		    !is_within(cpu->thread, pass, sp)) {
			pmk_pass_leave(cpu, pass, PMK_END_UNWOUND);
			pmk_aim_region(cpu, pass);
		}
	}
}

bool pmk_frame_continues(const struct pmk_thread *thread, struct pmk_pass *pass,
			 struct pt_regs *regs)
{
	struct pmk_frame frame;

	pmk_arch_read_frame(&frame, regs);
	if (frame.sp == pass->frame.sp)
		return frame.return_address == pass->frame.return_address;
	if (!is_within(thread, pass, frame.sp))
		return false;
	pass->nested_in = pass->record.index + 1;
	return true;
}
