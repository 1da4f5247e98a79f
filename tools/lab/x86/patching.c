// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux patches live code through a temporary INT3. QEMU drops a block just
 * before the write that changes it, so another CPU can translate the old byte
 * in between, and keep that INT3 for good. Silicon would see the new byte.
 */
#include "x86.h"

#define INT3 0xcc

static void retranslate_if_stale(unsigned int index, void *int3)
{
	struct cpu *cpu = &cpus[index];
	uint64_t address = guest_pc(cpu, int3);
	uint8_t byte;

	/* Any write drops the block. */
	if (guest_read(cpu, address, &byte, 1) && byte != INT3 &&
	    guest_write(cpu, address, &byte, 1))
		retire_divert(cpu, guest_get(cpu, cpu->pc));
}

/* An INT3 ends its block, and only a block's start is a safe place to leave it. */
void patching_watch(struct qemu_plugin_tb *tb, const uint8_t *bytes, struct insn *insn)
{
	if (bytes[0] == INT3 && insn->mode == MODE_KERNEL)
		qemu_plugin_register_vcpu_tb_exec_cb(tb, retranslate_if_stale,
						     QEMU_PLUGIN_CB_RW_REGS_PC, insn);
}
