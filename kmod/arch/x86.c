// SPDX-License-Identifier: GPL-2.0-only
#include "arch/arch.h"

#define OPCODE_CALL 0xe8
#define OPCODE_RETURN 0xc3
#define OPCODE_GROUP_5 0xff
#define MODRM_IS_CALL(modrm) (((modrm)&0x38) == 0x10)
#define MODRM_IS_BARE_SIB(modrm) (((modrm)&0xc7) == 0x04)
#define SIB_RSP 0x24

/* Where the call before @return_address goes, or 0 if it may be an indirect one. */
static unsigned long direct_callee(unsigned long return_address)
{
	struct {
		u8 before[2];
		u8 opcode;
		s32 distance;
	} __packed call;
	const u8 *bytes = (const u8 *)&call;
	unsigned int i;

	if (copy_from_user_nofault(&call, (void __user *)return_address - sizeof(call),
				   sizeof(call)) ||
	    call.opcode != OPCODE_CALL)
		return 0;
	for (i = 0; i + 1 < sizeof(call); i++)
		if (bytes[i] == OPCODE_GROUP_5 && MODRM_IS_CALL(bytes[i + 1]))
			return 0;
	return return_address + call.distance;
}

/*
 * Did the instruction that ends at @ip address (%rsp)? A fence does, and so
 * does __builtin_return_address(). Its SIB byte is last, or before an imm8.
 */
static bool follows_stack_operand(unsigned long ip)
{
	u8 bytes[3];

	if (copy_from_user_nofault(bytes, (void __user *)ip - sizeof(bytes), sizeof(bytes)))
		return false;
	return (MODRM_IS_BARE_SIB(bytes[1]) && bytes[2] == SIB_RSP) ||
	       (MODRM_IS_BARE_SIB(bytes[0]) && bytes[1] == SIB_RSP && bytes[2] != OPCODE_RETURN);
}

static bool was_pushed_anew(const struct pmk_frame *frame, unsigned long ip)
{
	unsigned long callee = direct_callee(frame->return_address);

	return callee ? ip == callee : !follows_stack_operand(ip);
}

/* Something other than a return has touched the frame's return address. */
enum pmk_verdict pmk_x86_judge_access(const struct pmk_frame *frame, const struct pt_regs *regs)
{
	if (regs->sp > frame->sp || pmk_x86_read_stack(regs, frame->sp) != frame->return_address)
		return PMK_UNWOUND;
	/* An unwinder or a callee has only looked. */
	if (regs->sp < frame->sp || regs->ip >= TASK_SIZE_MAX)
		return PMK_STILL_INSIDE;
	/* So has the function itself, unless its call site has run again over a dead frame. */
	return was_pushed_anew(frame, regs->ip) ? PMK_UNWOUND : PMK_STILL_INSIDE;
}
