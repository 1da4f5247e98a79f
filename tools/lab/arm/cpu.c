// SPDX-License-Identifier: GPL-2.0-only
/* An arm64 CPU, as the core sees it: its instructions, exceptions and power. */
#include <stdio.h>

#include "arm.h"

#define TRAP_CYCLES 40
#define ESR_STEPPED BIT(24)

#define PSCI_CPU_OFF 0x84000002
#define PSCI_CPU_SUSPEND 0xc4000001
#define PSCI_POWER_DOWN BIT(16)

struct arm_cpu arm_cpus[MAX_CPUS];

static void reset(struct arm_cpu *arm)
{
	pmu_reset(arm);
}

static void call_oracle(unsigned int index, void *insn)
{
	struct arm_cpu *arm = &arm_cpus[index];

	arm_set(arm, 0, oracle_call(arm->cpu, insn, arm_get(arm, 1), arm_get(arm, 2)));
}

/* QEMU only waits where it is asked to power down, but the model's state is lost all the same. */
static void call_firmware(unsigned int index, void *insn)
{
	struct arm_cpu *arm = &arm_cpus[index];
	uint64_t function = arm_get(arm, 0);

	if (PSTATE_EL(arm_get(arm, PSTATE)) == 0)
		return;
	if (function == PSCI_CPU_OFF ||
	    (function == PSCI_CPU_SUSPEND && (arm_get(arm, 1) & PSCI_POWER_DOWN)))
		reset(arm);
}

/* A result can be read at the next instruction, block or trap, whichever is first. */
static void await_result(unsigned int index, void *insn)
{
	arm_cpus[index].awaited = insn;
	cpus[index].fuel = 0;
}

static void take_result(struct arm_cpu *arm, uint64_t next_pc)
{
	const struct insn *insn = arm->awaited;
	bool failed;

	arm->awaited = NULL;
	if (!insn || insn->offset == (next_pc & PAGE_OFFSET_MASK))
		return;
	failed = arm_get(arm, FIELD(insn->detail, 20, 16));
	tally_add(arm->cpu, insn->mode,
		  failed ? TALLY_STORE_EXCLUSIVE_FAIL : TALLY_STORE_EXCLUSIVE_PASS, 1);
}

static void take_result_before(unsigned int index, void *data)
{
	const struct insn *insn = data;

	take_result(&arm_cpus[index], insn->offset);
}

static void lock_line(unsigned int index, qemu_plugin_meminfo_t info, uint64_t address, void *data)
{
	const struct insn *insn = data;

	coherence_lock(&cpus[index], insn->mode, info, address);
}

static void load_exclusive(unsigned int index, qemu_plugin_meminfo_t info, uint64_t address,
			   void *data)
{
	const struct insn *insn = data;

	tally_add(&cpus[index], insn->mode, TALLY_LOAD_EXCLUSIVE, 1);
}

/* The first row that matches applies. */
static const struct encoding {
	uint32_t mask, bits;
	unsigned int kind;
	qemu_plugin_vcpu_udata_cb_t before;
	qemu_plugin_vcpu_mem_cb_t on_load, on_store;
} encodings[] = {
	{ 0xfc000000, 0x14000000, .kind = TALLY_JUMP }, /* B */
	{ 0xfc000000, 0x94000000, .kind = TALLY_CALL }, /* BL */
	{ 0xff000010, 0x54000000, .kind = TALLY_COND_TAKEN }, /* B.cond */
	{ 0x7c000000, 0x34000000, .kind = TALLY_COND_TAKEN }, /* CBZ, CBNZ, TBZ, TBNZ */
	{ 0xfffffc1f, 0xd61f0000, .kind = TALLY_JUMP }, /* BR */
	{ 0xfffffc1f, 0xd63f0000, .kind = TALLY_CALL }, /* BLR */
	{ 0xfffffc1f, 0xd65f0000, .kind = TALLY_RETURN }, /* RET */
	{ 0xffffffff, 0xd69f03e0, .kind = TALLY_ERET },
	{ 0xfffff0ff, 0xd50330df, .kind = TALLY_ISB },
	{ 0xffffffff, 0xd5032fff, .before = call_oracle }, /* HINT #0x7f */
	{ 0xffe0001f, 0xd4000002, .before = call_firmware }, /* HVC */
	{ 0xbfa00000, 0x08200000, .on_store = lock_line }, /* CASP */
	{ 0x3fa00000, 0x08a00000, .on_store = lock_line }, /* CAS */
	{ 0x3f208c00, 0x38200000, .on_store = lock_line }, /* LDADD and its like */
	{ 0x3f20fc00, 0x38208000, .on_store = lock_line }, /* SWP */
	{ 0x3fc00000, 0x08400000, .on_load = load_exclusive }, /* LDXR, LDXP */
	{ 0x3fc00000, 0x08000000, .before = await_result, .on_store = lock_line }, /* STXR, STXP */
	{ 0 },
};

static const struct encoding *look_up(uint32_t word)
{
	const struct encoding *encoding = encodings;

	while ((word & encoding->mask) != encoding->bits)
		encoding++;
	return encoding;
}

void arch_translate(struct qemu_plugin_insn *handle, struct insn *insn)
{
	const struct encoding *encoding;

	qemu_plugin_insn_data(handle, &insn->detail, sizeof(insn->detail));
	encoding = look_up(insn->detail);
	insn->kind = encoding->kind;
	if ((BIT(insn->kind) & EVENT_NEAR) || (insn->kind == TALLY_ERET && insn->mode != MODE_USER))
		insn->completion = COMPLETES_ALWAYS;

	if (insn->index && look_up(insn[-1].detail)->before == await_result)
		qemu_plugin_register_vcpu_insn_exec_cb(handle, take_result_before,
						       QEMU_PLUGIN_CB_R_REGS, insn);
	if (encoding->before)
		qemu_plugin_register_vcpu_insn_exec_cb(handle, encoding->before,
						       QEMU_PLUGIN_CB_RW_REGS, insn);
	if (encoding->on_load)
		qemu_plugin_register_vcpu_mem_cb(handle, encoding->on_load, QEMU_PLUGIN_CB_NO_REGS,
						 QEMU_PLUGIN_MEM_R, insn);
	if (encoding->on_store)
		qemu_plugin_register_vcpu_mem_cb(handle, encoding->on_store, QEMU_PLUGIN_CB_NO_REGS,
						 QEMU_PLUGIN_MEM_W, insn);
	if ((insn->detail & 0xffd00000) == 0xd5100000) /* MRS, MSR */
		sysreg_translate(handle, insn);
}

static unsigned int tally_of(unsigned int class)
{
	switch (class) {
	case CLASS_SVC:
		return TALLY_SVC;
	case CLASS_INSTRUCTION_ABORT ... CLASS_INSTRUCTION_ABORT + 1:
		return TALLY_INSTRUCTION_ABORT;
	case CLASS_DATA_ABORT ... CLASS_DATA_ABORT + 1:
		return TALLY_DATA_ABORT;
	default:
		return TALLY_OTHER_EXCEPTION;
	}
}

/* An exception counts at the level that it leaves, and adds no instruction or branch. */
static void count_exception(struct cpu *cpu, enum mode mode, unsigned int tally)
{
	tally_add(cpu, mode, tally, 1);
	tally_add(cpu, mode, TALLY_STALL, TRAP_CYCLES);
	if (mode == MODE_USER && tally != TALLY_SVC)
		tally_add(cpu, mode, TALLY_PHANTOM, knobs.trap_extra);
}

void arch_trap(struct cpu *cpu, enum qemu_plugin_discon_type type, uint64_t from, uint64_t to)
{
	struct arm_cpu *arm = &arm_cpus[cpu->index];
	uint64_t syndrome = type == QEMU_PLUGIN_DISCON_EXCEPTION ? arm_get(arm, ESR) : 0;
	unsigned int class = FIELD(syndrome, 31, 26);

	/* For a step that was already pending, QEMU begins an instruction and runs none. */
	if ((class & ~1) == CLASS_STEP && !(syndrome & ESR_STEPPED))
		*cpu->mark = 0;
	take_result(arm, from);
	retire_before_trap(cpu, from);

	if (type == QEMU_PLUGIN_DISCON_INTERRUPT)
		count_exception(cpu, mode_of(from), TALLY_INTERRUPT);
	else if (type == QEMU_PLUGIN_DISCON_EXCEPTION)
		count_exception(cpu, mode_of(from), tally_of(class));
}

void arch_service(struct cpu *cpu, enum mode mode)
{
	struct arm_cpu *arm = &arm_cpus[cpu->index];

	if (arm->awaited)
		take_result(arm, guest_get(cpu, cpu->pc));
	gic_hold_lines(arm);
}

bool arch_select(const char *machine)
{
	return !strcmp(machine, "neoverse") || !strcmp(machine, "juno");
}

static void find_registers(struct arm_cpu *arm)
{
	static const char *const names[NR_REGS] = {
		[PSTATE] = "cpsr",   [ESR] = "ESR_EL1",	    [FAR] = "FAR_EL1",
		[SPSR] = "SPSR_EL1", [MDSCR] = "MDSCR_EL1", [CONTEXTIDR] = "CONTEXTIDR_EL1",
	};

	for (int i = 0; i < XZR; i++) {
		char name[4];

		snprintf(name, sizeof(name), "x%d", i);
		arm->reg[i] = guest_find_register(name);
	}
	for (int i = PSTATE; i < NR_REGS; i++)
		arm->reg[i] = guest_find_register(names[i]);
	arm->cpu->pc = guest_find_register("pc");
}

void arch_init_cpu(struct cpu *cpu)
{
	struct arm_cpu *arm = &arm_cpus[cpu->index];

	arm->cpu = cpu;
	find_registers(arm);
	reset(arm);
	snapshot_keep(cpu, "pmu", &arm->pmu, sizeof(arm->pmu));
}
