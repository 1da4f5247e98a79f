// SPDX-License-Identifier: GPL-2.0-only
/* Just enough of A64 to tell where a branch will go. */
#include <linux/bitfield.h>
#include <asm/insn.h>

#include "arch/arch.h"

#define INSN_CONDITION GENMASK(3, 0)
#define INSN_RT GENMASK(4, 0)
#define INSN_RN GENMASK(9, 5)
#define INSN_IMM14 GENMASK(18, 5)
#define INSN_IMM19 GENMASK(23, 5)
#define INSN_IMM26 GENMASK(25, 0)
#define INSN_TEST_BIT GENMASK(23, 19)
#define INSN_WIDE BIT(31)

/* BR, BLR and RET, with and without authentication; and B.cond with BC.cond. */
#define INSN_CLASS GENMASK(31, 24)
#define CLASS_REGISTER_BRANCH(class) (((class) & 0xfe) == 0xd6)
#define CLASS_CONDITIONAL_BRANCH 0x54

#define REGISTER_LINK 30
#define REGISTER_ZERO 31

#define OFFSET(field, insn) \
	(sign_extend64(FIELD_GET(field, insn), HWEIGHT32(field) - 1) * PMK_ARCH_CODE_LENGTH)

static bool condition_holds(unsigned int condition, unsigned long pstate)
{
	bool n = pstate & PSR_N_BIT, z = pstate & PSR_Z_BIT;
	bool c = pstate & PSR_C_BIT, v = pstate & PSR_V_BIT;
	const bool even[] = { z, c, n, v, c && !z, n == v, n == v && !z };

	/* An odd condition is the opposite of the one before it, but for "always". */
	return condition / 2 == ARRAY_SIZE(even) || even[condition / 2] != (condition & 1);
}

static unsigned long destination(u32 insn, const struct pt_regs *regs)
{
	unsigned long tested = pt_regs_read_reg(regs, FIELD_GET(INSN_RT, insn));
	unsigned int class = FIELD_GET(INSN_CLASS, insn);

	if (aarch64_insn_is_b(insn) || aarch64_insn_is_bl(insn))
		return regs->pc + OFFSET(INSN_IMM26, insn);

	if (CLASS_REGISTER_BRANCH(class)) {
		unsigned int rn = FIELD_GET(INSN_RN, insn);

		/* That is how RETAA and RETAB name the link register. */
		return pmk_arm64_strip_pac(regs->regs[rn == REGISTER_ZERO ? REGISTER_LINK : rn]);
	}

	if (class == CLASS_CONDITIONAL_BRANCH) {
		if (condition_holds(FIELD_GET(INSN_CONDITION, insn), regs->pstate))
			return regs->pc + OFFSET(INSN_IMM19, insn);
	} else if (aarch64_insn_is_cbz(insn) || aarch64_insn_is_cbnz(insn)) {
		if (!(insn & INSN_WIDE ? tested : (u32)tested) == aarch64_insn_is_cbz(insn))
			return regs->pc + OFFSET(INSN_IMM19, insn);
	} else if (aarch64_insn_is_tbz(insn) || aarch64_insn_is_tbnz(insn)) {
		unsigned int bit = FIELD_GET(INSN_TEST_BIT, insn) + (insn & INSN_WIDE ? 32 : 0);

		if (!(tested & BIT(bit)) == aarch64_insn_is_tbz(insn))
			return regs->pc + OFFSET(INSN_IMM14, insn);
	}
	return regs->pc + PMK_ARCH_CODE_LENGTH;
}

bool pmk_arch_next_instruction(struct pt_regs *regs, unsigned long *next)
{
	__le32 insn;

	if (user_mode(regs) ? copy_from_user_nofault(&insn, (void __user *)regs->pc, sizeof(insn)) :
			      copy_from_kernel_nofault(&insn, (void *)regs->pc, sizeof(insn)))
		return false;
	*next = destination(le32_to_cpu(insn), regs);
	return true;
}
