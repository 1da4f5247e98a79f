// SPDX-License-Identifier: GPL-2.0-only
#include "arch/arch.h"

#define SIB_RSP 0x24

/*
 * Did the instruction that ends at @ip address (%rsp)? A fence does, and so
 * does __builtin_return_address(). Its SIB byte is last, or before an imm8.
 */
static bool follows_stack_operand(unsigned long ip)
{
	u8 bytes[2];

	if (copy_from_user_nofault(bytes, (void __user *)ip - sizeof(bytes), sizeof(bytes)))
		return false;
	return bytes[0] == SIB_RSP || bytes[1] == SIB_RSP;
}

/* Something other than a return has touched the frame's return address. */
enum pmk_verdict pmk_x86_judge_access(const struct pmk_frame *frame, const struct pt_regs *regs)
{
	if (regs->sp > frame->sp || pmk_x86_read_stack(regs, frame->sp) != frame->return_address)
		return PMK_UNWOUND;
	/* An unwinder or a callee has only looked. */
	if (regs->sp < frame->sp || regs->ip >= TASK_SIZE_MAX)
		return PMK_STILL_INSIDE;
	/* Otherwise the same call site has pushed it anew, so the frame was dead. */
	return follows_stack_operand(regs->ip) ? PMK_STILL_INSIDE : PMK_UNWOUND;
}
