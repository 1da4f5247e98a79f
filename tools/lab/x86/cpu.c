// SPDX-License-Identifier: GPL-2.0-only
/* An x86 CPU, as the core sees it. */
#include "x86.h"

#define COUNTER_BITS 48

#define MSI_ADDRESS(apic_id) (0xfee00000 | (apic_id) << 12)
#define MSI_NMI 0x400
/* Linux's reschedule vector: it does no harm, and /proc/interrupts shows it. */
#define MSI_RESCHEDULE 0xfd

struct x86_cpu x86_cpus[MAX_CPUS];

static void call_oracle(unsigned int index, void *insn)
{
	struct x86_cpu *x86 = &x86_cpus[index];

	x86_set(x86, RAX, oracle_call(x86->cpu, insn, x86_get(x86, RCX), x86_get(x86, RDX)));
}

static void lock_line(unsigned int index, qemu_plugin_meminfo_t info, uint64_t address, void *data)
{
	const struct insn *insn = data;
	bool contended = coherence_lock(&cpus[index], insn->mode, info, address);

	if (chip->vendor->locked)
		chip->vendor->locked(&x86_cpus[index], insn->mode, contended);
}

void arch_translate(struct qemu_plugin_tb *tb, struct qemu_plugin_insn *handle, struct insn *insn)
{
	static const qemu_plugin_vcpu_udata_cb_t callbacks[NR_OPCODES] = {
		[OP_CPUID] = intercept_cpuid,
		[OP_RDMSR] = intercept_rdmsr,
		[OP_WRMSR] = intercept_wrmsr,
		[OP_RDPMC] = intercept_rdpmc,
		[OP_SYSCALL] = trap_syscall,
		[OP_SYSRET] = trap_sysret,
		[OP_IRET] = trap_iret,
		[OP_FAR] = trap_far,
		[OP_READ_DR6] = intercept_read_dr6,
		[OP_WRITE_DR7] = debug_write_dr7,
		[OP_WRITE_DR] = debug_write_address,
		[OP_VMRUN] = svm_vmrun,
		[OP_ORACLE] = call_oracle,
	};
	static const qemu_plugin_vcpu_udata_cb_t user_callbacks[NR_OPCODES] = {
		[OP_STRING] = errata_string,
		[OP_MASKED_MOVE] = errata_masked_move,
		[OP_X87] = errata_x87,
		[OP_SSE] = errata_sse,
	};
	enum opcode previous = insn->index ? insn[-1].detail : OP_OTHER;
	uint8_t bytes[20] = { 0 };

	qemu_plugin_insn_data(handle, bytes, 15);
	x86_decode(bytes, insn);
	patching_watch(tb, bytes, insn);

	if (previous == OP_CPUID || previous == OP_RDMSR || previous == OP_READ_DR6)
		qemu_plugin_register_vcpu_insn_exec_cb(handle, intercept_finish,
						       QEMU_PLUGIN_CB_RW_REGS, NULL);
	if (callbacks[insn->detail])
		qemu_plugin_register_vcpu_insn_exec_cb(handle, callbacks[insn->detail],
						       QEMU_PLUGIN_CB_RW_REGS, insn);
	if (user_callbacks[insn->detail] && insn->mode == MODE_USER)
		qemu_plugin_register_vcpu_insn_exec_cb(handle, user_callbacks[insn->detail],
						       QEMU_PLUGIN_CB_R_REGS, insn);
	if (insn->kind == TALLY_PAUSE)
		qemu_plugin_register_vcpu_insn_exec_cb(handle, clock_spin, QEMU_PLUGIN_CB_NO_REGS,
						       insn);
	if (insn->detail == OP_LOCKED && chip->vendor)
		qemu_plugin_register_vcpu_mem_cb(handle, lock_line, QEMU_PLUGIN_CB_NO_REGS,
						 QEMU_PLUGIN_MEM_W, insn);
}

void x86_select(struct x86_cpu *x86, unsigned int index, unsigned int event, bool enabled)
{
	uint64_t select = x86->pmu.select[index];
	uint32_t tallies = core_event(x86->core, event, select >> 8 & 0xff);
	unsigned int threshold = select >> 24 & 0xff;
	unsigned int modes = 0;

	/* No event happens twice in a cycle. */
	if (threshold > 1)
		tallies = 0;
	if (threshold && (select & SELECT_INVERT))
		tallies = EVENT_CYCLES & ~tallies;

	if (enabled && (select & SELECT_ENABLE))
		modes = (select & SELECT_USR ? BIT(MODE_USER) : 0) |
			(select & SELECT_OS ? BIT(MODE_KERNEL) : 0);
	counter_configure(x86->cpu, index, tallies, modes, select & SELECT_INT);
}

void x86_reset(struct x86_cpu *x86)
{
	/* Only Intel has a way to tell software the width. */
	bool narrowed = knobs.counter_bits && chip->vendor == &intel;
	uint64_t limit = MASK(narrowed ? knobs.counter_bits : COUNTER_BITS);

	for (int i = 0; i < MAX_COUNTERS; i++)
		x86->cpu->counter[i] = (struct counter){ .limit = limit };
	x86->cpu->overflow_due = 0;
	x86->pmu = (struct pmu_state){ 0 };
	if (chip->vendor)
		chip->vendor->reset(x86);
}

void arch_init_cpu(struct cpu *cpu)
{
	static const char *const names[NR_REGS] = {
		"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi",    "rdi", "r8",  "r9",
		"r10", "r11", "r12", "r13", "r14", "r15", "eflags", "cs",  "cr3", "cr4",
	};
	struct x86_cpu *x86 = &x86_cpus[cpu->index];

	for (int i = 0; i < NR_REGS; i++)
		x86->reg[i] = guest_find_register(names[i]);
	cpu->pc = guest_find_register("rip");
	cpu->restart = debug_restart;
	x86->cpu = cpu;
	x86->core = chip->cores[cpu->index % 2] ?: chip->cores[0];
	platform_init(x86);
	x86_reset(x86);
	svm_init(x86);
	snapshot_keep(cpu, "pmu", &x86->pmu, sizeof(x86->pmu));
	snapshot_keep(cpu, "pending", &x86->pending, sizeof(x86->pending));
	snapshot_keep(cpu, "value", &x86->pending_value, sizeof(x86->pending_value));
}

void arch_service(struct cpu *cpu, enum mode mode)
{
	intercept_finish(cpu->index, NULL);
	platform_poll_smi(&x86_cpus[cpu->index], mode);
}

void arch_overflow(struct cpu *cpu, unsigned int index)
{
	chip->vendor->overflow(&x86_cpus[cpu->index], index);
}

static void send_msi(struct cpu *cpu, uint32_t message)
{
	guest_write_physical(cpu, MSI_ADDRESS(cpu->index), &message, sizeof(message));
}

void arch_raise_overflow_interrupt(struct cpu *cpu)
{
	send_msi(cpu, MSI_NMI);
}

bool arch_raise_extra_interrupt(struct cpu *cpu)
{
	/* Linux warns of an interrupt that waits for a CPU to come online. */
	if (!(x86_get(&x86_cpus[cpu->index], RFLAGS) & RFLAGS_IF))
		return false;
	send_msi(cpu, MSI_RESCHEDULE);
	return true;
}
