// SPDX-License-Identifier: GPL-2.0-only
/* An arm64 CPU, as the core sees it. */
#include "../core/model.h"

#define ORACLE_HINT 0xd5032fff

static struct qemu_plugin_register *x[MAX_CPUS][3];

static void call_oracle(unsigned int index, void *insn)
{
	struct qemu_plugin_register **reg = x[index];
	struct cpu *cpu = &cpus[index];

	guest_set(cpu, reg[0],
		  oracle_call(cpu, insn, guest_get(cpu, reg[1]), guest_get(cpu, reg[2])));
}

bool arch_select(const char *machine)
{
	return true;
}

void arch_init_cpu(struct cpu *cpu)
{
	cpu->pc = guest_find_register("pc");
	x[cpu->index][0] = guest_find_register("x0");
	x[cpu->index][1] = guest_find_register("x1");
	x[cpu->index][2] = guest_find_register("x2");
}

void arch_translate(struct qemu_plugin_insn *handle, struct insn *insn)
{
	qemu_plugin_insn_data(handle, &insn->detail, sizeof(insn->detail));
	if (insn->detail == ORACLE_HINT)
		qemu_plugin_register_vcpu_insn_exec_cb(handle, call_oracle, QEMU_PLUGIN_CB_RW_REGS,
						       insn);
}

void arch_trap(struct cpu *cpu, enum qemu_plugin_discon_type type, uint64_t from, uint64_t to)
{
	retire_before_trap(cpu, from);
}

void arch_service(struct cpu *cpu, enum mode mode)
{
}

void arch_overflow(struct cpu *cpu, unsigned int index)
{
}

void arch_raise_overflow_interrupt(struct cpu *cpu)
{
}

bool arch_raise_extra_interrupt(struct cpu *cpu)
{
	return true;
}
