/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The part of the hardware models that all architectures share. It is a QEMU
 * TCG plugin: core/ and one architecture's directory are linked together.
 *
 * All that is in a struct cpu belongs to that CPU's thread, and needs no lock.
 */
#ifndef LAB_MODEL_H
#define LAB_MODEL_H

#include <qemu-plugin.h>

#define BIT(n) (1ULL << (n))
#define MASK(bits) (~0ULL >> (64 - (bits)))

#define MAX_CPUS 16
#define MAX_COUNTERS 12
#define PAGE_OFFSET_MASK 0xfffULL

enum mode {
	MODE_USER,
	MODE_KERNEL,
	NR_MODES
};

/* What a CPU tallies. A PMU event is a set of these, and counts their sum. */
enum tally {
	TALLY_PLAIN, /* the kind of an instruction that is none of those below */
	TALLY_COND_TAKEN,
	TALLY_COND_NOT_TAKEN,
	TALLY_JUMP,
	TALLY_CALL,
	TALLY_RETURN,
	TALLY_PAUSE,
	TALLY_RETIRED, /* the truth, which the oracle tells */
	TALLY_PHANTOM, /* what hardware adds to that, or takes away */
	TALLY_FAR,
	TALLY_INTERRUPT,
	TALLY_SMI,
	TALLY_STALL, /* cycles */
	TALLY_LOCKED,
	TALLY_LOCK_STALL, /* cycles */
	TALLY_SNOOP_HIT, /* a locked access to a line that another CPU owned */
	TALLY_SNOOP_STALL, /* cycles */
	TALLY_MICROCODE, /* micro-ops */
	TALLY_ARCH, /* this and the rest are the architecture's to name */
	NR_TALLIES = 32
};

#define EVENT_INSTRUCTIONS (BIT(TALLY_RETIRED) | BIT(TALLY_PHANTOM))
#define EVENT_COND (BIT(TALLY_COND_TAKEN) | BIT(TALLY_COND_NOT_TAKEN))
#define EVENT_TAKEN (BIT(TALLY_COND_TAKEN) | BIT(TALLY_JUMP) | BIT(TALLY_CALL) | BIT(TALLY_RETURN))
#define EVENT_NEAR (EVENT_COND | EVENT_TAKEN)
#define EVENT_STALLS (BIT(TALLY_STALL) | BIT(TALLY_LOCK_STALL) | BIT(TALLY_SNOOP_STALL))
#define EVENT_REF_CYCLES (BIT(TALLY_RETIRED) | EVENT_STALLS)
#define EVENT_CYCLES (EVENT_REF_CYCLES | EVENT_TAKEN)
#define EVENT_UOPS (BIT(TALLY_RETIRED) | BIT(TALLY_CALL) | BIT(TALLY_LOCKED) | BIT(TALLY_MICROCODE))

/* How to tell that an instruction, once begun, has retired. */
enum completion {
	COMPLETES_BY_MOVING_ON, /* the CPU goes on at another address */
	COMPLETES_ALWAYS,
	COMPLETES_BY_LOAD,
	COMPLETES_BY_STORE,
};

struct insn {
	/*
	 * QEMU runs one translation wherever its page is mapped, so only the
	 * page offset is lasting. guest_pc() gives the address of the moment.
	 */
	uint16_t offset;
	uint16_t index; /* in its block, which is an array of these */
	uint8_t size;
	uint8_t mode; /* enum mode */
	uint8_t kind; /* enum tally; other than plain only at the end of a block */
	uint8_t completion; /* enum completion */
	/* These are the architecture's own. */
	uint32_t detail;
	uint8_t operand;
};

struct counter {
	uint64_t value;
	uint64_t limit; /* the largest value; 0 where there is no counter */
	uint64_t seen; /* the sum of its tallies when value was right */
	uint32_t event; /* a set of tallies; 0 when stopped */
	uint8_t modes; /* a set of enum mode */
	bool interrupts;
};

struct cpu {
	uint64_t *mark; /* the instruction last begun: see retire.c */
	int64_t fuel; /* instructions until the next call of cpu_service() */
	unsigned int settled; /* instructions of this block that are tallied */
	unsigned int index;
	/*
	 * If set, called between blocks and before a trap, with the last
	 * instruction begun (or NULL) and whether it retired. @next starts the
	 * new block; it is NULL before a trap.
	 */
	void (*follow)(struct cpu *cpu, const struct insn *last, bool retired,
		       const struct insn *next);
	/* If set, called after that when the new block begins @insn again. */
	void (*restart)(struct cpu *cpu, const struct insn *insn);
	/* If set, the CPU runs a virtual machine, whose addresses QEMU cannot translate for us. */
	bool (*translate)(struct cpu *cpu, uint64_t address, uint64_t *physical);
	uint64_t tally[NR_MODES][NR_TALLIES];
	struct counter counter[MAX_COUNTERS];
	uint64_t overflow_due; /* instructions retired when the skid ends; 0 if none */
	uint64_t irq_due_ns;
	uint64_t halted_ns;
	uint64_t halted_since_ns;
	uint64_t resumed_ns;
	unsigned int nr_spins;
	struct qemu_plugin_register *pc;
	GByteArray *buffer;
} __attribute__((aligned(64)));

extern struct cpu cpus[MAX_CPUS];

/* Each architecture defines these. */

/* Choose the machine; false if there is none of that name. */
bool arch_select(const char *machine);
/* Find the registers, cpu->pc among them, and reset the CPU's model. */
void arch_init_cpu(struct cpu *cpu);
/* Register any callback that must come before the last block is tallied. */
void arch_begin_block(struct qemu_plugin_tb *tb);
/* Fill in kind, completion and detail, and register any callbacks. */
void arch_translate(struct qemu_plugin_tb *tb, struct qemu_plugin_insn *handle, struct insn *insn);
/* QEMU's discontinuity callback. It must call retire_before_trap(). */
void arch_trap(struct cpu *cpu, enum qemu_plugin_discon_type type, uint64_t from, uint64_t to);
/* Called between blocks when cpu->fuel is spent; @mode is the next block's. */
void arch_service(struct cpu *cpu, enum mode mode);
/* Counter @index has wrapped: record that in the status register. */
void arch_overflow(struct cpu *cpu, unsigned int index);
/* The skid after an overflow has ended. */
void arch_raise_overflow_interrupt(struct cpu *cpu);
/* Raise a harmless interrupt, for irq_hz; false to be asked again soon. */
bool arch_raise_extra_interrupt(struct cpu *cpu);

/* knobs.c */

struct knobs {
	uint64_t irq_hz;
	uint64_t smi_ms;
	uint64_t smi_us;
	uint64_t skid;
	uint64_t trap_extra;
	uint64_t scale;
	uint64_t watched_string; /* this and the next eight turn an erratum on */
	uint64_t fast_string;
	uint64_t masked_move;
	uint64_t iret_extra;
	uint64_t x87_extra;
	uint64_t sse_extra;
	uint64_t host_spec_lock;
	uint64_t isb_branch;
	uint64_t fused_movprfx;
	uint64_t opaque_breakpoints;
	uint64_t stale_claims;
	uint64_t trace_fused;
	uint64_t hidden_events; /* CPUID.0AH:EBX */
	uint64_t counter_bits; /* 0 for the machine's own */
	uint64_t deep_idle; /* this and the next two shape the device tree only */
	uint64_t trace_nodes;
	uint64_t unnamed_etm;
	uint64_t acpi;
	uint64_t tsc_khz;
	bool booted; /* until then, no extra interrupt and no SMI */
};

extern struct knobs knobs;

bool knob_set(const char *setting);

/* retire.c */

void retire_init(void);
void retire_init_cpu(struct cpu *cpu);
void retire_translate(struct qemu_plugin_tb *tb, void *unused);
/* The instruction last begun; NULL just after a trap. */
const struct insn *retire_last_begun(const struct cpu *cpu);
/* In the callback of @insn: tally all that came before it. */
void retire_up_to(struct cpu *cpu, const struct insn *insn);
/*
 * The CPU traps, and would have gone on at @pc. Returns the instruction that
 * was begun and did not retire, if there is one.
 */
const struct insn *retire_before_trap(struct cpu *cpu, uint64_t pc);
/* Between blocks: go on at @pc instead. */
G_NORETURN void retire_divert(struct cpu *cpu, uint64_t pc);
/* In the callback of @insn: retire it unexecuted. Needs CB_RW_REGS_PC. */
G_NORETURN void retire_and_skip(struct cpu *cpu, const struct insn *insn);

static inline void tally_add(struct cpu *cpu, enum mode mode, unsigned int tally, int64_t count)
{
	cpu->tally[mode][tally] += count;
	cpu->fuel -= count;
}

static inline uint64_t cpu_retired(const struct cpu *cpu)
{
	return cpu->tally[MODE_USER][TALLY_RETIRED] + cpu->tally[MODE_KERNEL][TALLY_RETIRED];
}

/* counter.c */

/* The sum of a set of tallies, over a set of modes. */
uint64_t tally_sum(const struct cpu *cpu, uint32_t event, unsigned int modes);
/* Bring every value up to date. Do so before reading or changing a counter. */
void counters_update(struct cpu *cpu);
void counter_configure(struct cpu *cpu, unsigned int index, uint32_t event, unsigned int modes,
		       bool interrupts);
void counter_write(struct cpu *cpu, unsigned int index, uint64_t value);
/* No counter will interrupt before this many instructions have retired. */
uint64_t counters_horizon(const struct cpu *cpu);

/* clock.c */

uint64_t clock_ns(void);
void clock_halt(unsigned int index, void *unused);
void clock_resume(unsigned int index, void *unused);
/* The callback of an instruction that is a hint to wait; @data is its struct insn. */
void clock_spin(unsigned int index, void *data);
/* Do what has fallen due; true if that raised the overflow interrupt. */
bool cpu_service(struct cpu *cpu, enum mode mode);

/* coherence.c */

/* Tally a locked access; true if another CPU owned the line. */
bool coherence_lock(struct cpu *cpu, enum mode mode, qemu_plugin_meminfo_t info, uint64_t address);

/* guest.c */

struct qemu_plugin_register *guest_find_register(const char *name);
uint64_t guest_get(struct cpu *cpu, struct qemu_plugin_register *reg);
void guest_set(struct cpu *cpu, struct qemu_plugin_register *reg, uint64_t value);
/* The address of @insn, while its block runs. */
uint64_t guest_pc(struct cpu *cpu, const struct insn *insn);
bool guest_read(struct cpu *cpu, uint64_t address, void *data, size_t size);
bool guest_write(struct cpu *cpu, uint64_t address, const void *data, size_t size);
bool guest_read_physical(struct cpu *cpu, uint64_t address, void *data, size_t size);
bool guest_write_physical(struct cpu *cpu, uint64_t address, const void *data, size_t size);

/* Linux keeps the upper half of the address space for itself. */
static inline enum mode mode_of(uint64_t pc)
{
	return pc >> 63 ? MODE_KERNEL : MODE_USER;
}

/* snapshot.c */

void snapshot_init(qemu_plugin_id_t id, const char *path, bool save);
/*
 * Carry @data, which must hold no pointer, from the boot over to each run. Call
 * it at the end of arch_init_cpu() for all that Linux may program as it boots.
 */
void snapshot_keep(const struct cpu *cpu, const char *name, void *data, size_t size);
/* The guest has booted, and may be saved. */
void snapshot_ready(void);
bool snapshot_resumed(void);

/* oracle.c */

/* In the callback of @insn, the no-op of oracle.h: answer the call. */
uint64_t oracle_call(struct cpu *cpu, const struct insn *insn, uint64_t call, uint64_t argument);

#endif
