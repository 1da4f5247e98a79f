// SPDX-License-Identifier: GPL-2.0-only
/* An arm64 CPU, as the core sees it: its instructions, exceptions and power. */
#include "trace.h"

#define IS_SYSREG_ACCESS(word) (((word)&0xffd00000) == 0xd5100000)

#define TRAP_CYCLES 40
#define NSEC_PER_TICK 16
#define ESR_STEPPED BIT(24)
#define ESR_EXTERNAL_ABORT 0x10

#define PSCI_CPU_OFF 0x84000002
#define PSCI_CPU_SUSPEND 0xc4000001
#define PSCI_POWER_DOWN BIT(16)

struct arm_cpu arm_cpus[MAX_CPUS];

/* A plugin cannot read the system counter, so it notes what the guest first reads. */
static uint64_t count_offset;

uint64_t arm_system_count(void)
{
	return clock_ns() / NSEC_PER_TICK + count_offset;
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
	    (function == PSCI_CPU_SUSPEND && (arm_get(arm, 1) & PSCI_POWER_DOWN))) {
		pmu_reset(arm);
		etm_reset(trace_unit_of(arm->cpu));
	}
}

static void synchronise_trace(unsigned int index, void *insn)
{
	if (chip->has_ete)
		trbe_synchronise(&trace_units[index]);
}

/* A result can be read at the next instruction, block or trap, whichever is first. */
static void await_result(unsigned int index, void *insn)
{
	arm_cpus[index].awaited = insn;
	cpus[index].fuel = 0;
}

/* QEMU ends the block after this instruction. */
static void await_count(unsigned int index, void *insn)
{
	if (!count_offset)
		await_result(index, insn);
}

static void take_result(struct arm_cpu *arm, uint64_t next_pc)
{
	const struct insn *insn = arm->awaited;
	bool failed;

	arm->awaited = NULL;
	if (!insn || insn->offset == (next_pc & PAGE_OFFSET_MASK))
		return;
	if (IS_SYSREG_ACCESS(insn->detail)) {
		count_offset = arm_get(arm, FIELD(insn->detail, 4, 0)) - clock_ns() / NSEC_PER_TICK;
		return;
	}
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

/* The architecture leaves it to the core whether these two count. */
static void count_isb(unsigned int index, void *data)
{
	const struct insn *insn = data;

	tally_add(&cpus[index], insn->mode, TALLY_STRAY_BRANCH, knobs.isb_branch);
}

static void count_movprfx(unsigned int index, void *data)
{
	const struct insn *insn = data;

	tally_add(&cpus[index], insn->mode, TALLY_SVE, 1);
	tally_add(&cpus[index], insn->mode, TALLY_PHANTOM, -(int64_t)knobs.fused_movprfx);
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
	{ 0xfefff800, 0xd61f0800, .kind = TALLY_JUMP }, /* BRAA and its like */
	{ 0xfefff800, 0xd63f0800, .kind = TALLY_CALL }, /* BLRAA and its like */
	{ 0xfffffbff, 0xd65f0bff, .kind = TALLY_RETURN }, /* RETAA, RETAB */
	{ 0xffffffff, 0xd69f03e0, .kind = TALLY_ERET },
	{ 0xfffff0ff, 0xd50330df, .kind = TALLY_ISB, .before = count_isb },
	{ 0xfffffc00, 0x0420bc00, .before = count_movprfx },
	{ 0xff3ee000, 0x04102000, .before = count_movprfx }, /* predicated */
	{ 0xffffffff, 0xd5032fff, .before = call_oracle }, /* HINT #0x7f */
	{ 0xffffffff, 0xd503203f, .before = clock_spin }, /* YIELD */
	{ 0xffffffff, 0xd503205f, .before = clock_spin }, /* WFE */
	{ 0xffffffff, 0xd503225f, .before = synchronise_trace }, /* TSB CSYNC */
	{ 0xffffffe0, 0xd53be040, .before = await_count }, /* MRS CNTVCT_EL0 */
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

void arch_begin_block(struct qemu_plugin_tb *tb)
{
}

void arch_translate(struct qemu_plugin_tb *tb, struct qemu_plugin_insn *handle, struct insn *insn)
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
	if (IS_SYSREG_ACCESS(insn->detail))
		sysreg_translate(handle, insn);
}

static enum exception_type classify(enum qemu_plugin_discon_type type, unsigned int class)
{
	if (type != QEMU_PLUGIN_DISCON_EXCEPTION)
		return type == QEMU_PLUGIN_DISCON_INTERRUPT ? EXCEPTION_IRQ : EXCEPTION_CALL;

	switch (class) {
	case CLASS_SVC:
		return EXCEPTION_CALL;
	case CLASS_INSTRUCTION_ABORT ... CLASS_INSTRUCTION_ABORT + 1:
		return EXCEPTION_INSTRUCTION_FAULT;
	case CLASS_DATA_ABORT ... CLASS_DATA_ABORT + 1:
		return EXCEPTION_DATA_FAULT;
	case CLASS_PC_ALIGNMENT:
	case CLASS_SP_ALIGNMENT:
		return EXCEPTION_ALIGNMENT;
	case CLASS_BREAKPOINT ... CLASS_STEP + 1:
	case CLASS_BRK:
		return EXCEPTION_INSTRUCTION_DEBUG;
	case CLASS_WATCHPOINT ... CLASS_WATCHPOINT + 1:
		return EXCEPTION_DATA_DEBUG;
	default:
		return EXCEPTION_TRAP;
	}
}

/* An exception counts at the level that it leaves, and adds no instruction or branch. */
static void count_exception(struct cpu *cpu, enum mode mode, enum exception_type type)
{
	static const uint8_t tallies[] = {
		[EXCEPTION_CALL] = TALLY_SVC,
		[EXCEPTION_INSTRUCTION_FAULT] = TALLY_INSTRUCTION_ABORT,
		[EXCEPTION_DATA_FAULT] = TALLY_DATA_ABORT,
		[EXCEPTION_IRQ] = TALLY_INTERRUPT,
	};

	tally_add(cpu, mode, tallies[type] ?: TALLY_OTHER_EXCEPTION, 1);
	tally_add(cpu, mode, TALLY_STALL, TRAP_CYCLES);
	if (mode == MODE_USER && type != EXCEPTION_CALL)
		tally_add(cpu, mode, TALLY_PHANTOM, knobs.trap_extra);
}

void arch_trap(struct cpu *cpu, enum qemu_plugin_discon_type type, uint64_t from, uint64_t to)
{
	struct arm_cpu *arm = &arm_cpus[cpu->index];
	uint64_t syndrome = type == QEMU_PLUGIN_DISCON_EXCEPTION ? arm_get(arm, ESR) : 0;
	unsigned int class = FIELD(syndrome, 31, 26);
	const struct insn *unfinished;

	/* For a step that was already pending, QEMU begins an instruction and runs none. */
	if ((class & ~1) == CLASS_STEP && !(syndrome & ESR_STEPPED))
		*cpu->mark = 0;
	take_result(arm, from);
	unfinished = retire_before_trap(cpu, from);
	if (class == CLASS_DATA_ABORT + 1 && FIELD(syndrome, 5, 0) == ESR_EXTERNAL_ABORT &&
	    coresight_claims_abort(arm, unfinished, from))
		return;

	if (type != QEMU_PLUGIN_DISCON_HOSTCALL)
		count_exception(cpu, mode_of(from), classify(type, class));
	flow_exception(trace_unit_of(cpu), classify(type, class), from, to);
}

void arch_service(struct cpu *cpu, enum mode mode)
{
	struct arm_cpu *arm = &arm_cpus[cpu->index];

	if (arm->aborted.word)
		coresight_finish_access(arm);
	if (arm->awaited)
		take_result(arm, guest_get(cpu, cpu->pc));
	/* Another CPU may have written to the unit. */
	etm_update(trace_unit_of(cpu));
	gic_hold_lines(arm);
}

static void find_registers(struct arm_cpu *arm)
{
	static const char *const names[DBGBCR0] = {
		[PSTATE] = "cpsr",     [ESR] = "ESR_EL1",     [FAR] = "FAR_EL1",
		[SPSR] = "SPSR_EL1",   [MDSCR] = "MDSCR_EL1", [CONTEXTIDR] = "CONTEXTIDR_EL1",
		[TTBR1] = "TTBR1_EL1",
	};

	for (int i = 0; i < XZR; i++) {
		char name[4];

		snprintf(name, sizeof(name), "x%d", i);
		arm->reg[i] = guest_find_register(name);
	}
	for (int i = PSTATE; i < DBGBCR0; i++)
		arm->reg[i] = guest_find_register(names[i]);
	for (int i = 0; i < NR_BREAKPOINTS; i++) {
		char name[16];

		snprintf(name, sizeof(name), "DBGBCR%d_EL1", i);
		arm->reg[DBGBCR0 + i] = guest_find_register(name);
	}
	arm->cpu->pc = guest_find_register("pc");
}

void arch_init_cpu(struct cpu *cpu)
{
	struct arm_cpu *arm = &arm_cpus[cpu->index];

	arm->cpu = cpu;
	find_registers(arm);
	pmu_reset(arm);
	etm_init(arm);
	snapshot_keep(cpu, "pmu", &arm->pmu, sizeof(arm->pmu));
}
