/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Trace. flow.c follows the program, asks filter.c what to trace, and has
 * packet.c encode it. The bytes go to TRBE, or over the bus of coresight.c to a
 * TMC. etm.c has the trace unit's registers.
 */
#ifndef LAB_ARM_TRACE_H
#define LAB_ARM_TRACE_H

#include <stdio.h>

#include "arm.h"

/* Offsets of the trace unit's registers. */
#define TRCPRGCTLR 0x004
#define TRCSTATR 0x00c
#define TRCCONFIGR 0x010
#define TRCSYNCPR 0x034
#define TRCBBCTLR 0x03c
#define TRCTRACEIDR 0x040
#define TRCVICTLR 0x080
#define TRCVIIECTLR 0x084
#define TRCVISSCTLR 0x088
#define TRCRSCTLR(n) (0x200 + 4 * (n))
#define TRCACVR(n) (0x400 + 8 * (n))
#define TRCACATR(n) (0x480 + 8 * (n))
#define TRCCIDCVR0 0x600
#define TRCVMIDCVR0 0x640
#define TRCCIDCCTLR0 0x680
#define TRCVMIDCCTLR0 0x688
#define TRC_END 0x690
#define TRC(unit, offset) ((unit)->regs[(offset) / 4])

#define CONFIG_BROADCAST BIT(3)
#define CONFIG_CONTEXT_ID BIT(6)
#define CONFIG_VMID BIT(7)
#define CONFIG_TIMESTAMPS BIT(11)

#define NR_COMPARATORS 8
#define NR_SELECTORS 16
#define FIFO_SIZE 256
#define ADDRESS_HISTORY 3

/* Silicon does something unpredictable here, so tell the driver's author, once. */
#define MISUSE(format, ...)                                                  \
	do {                                                                 \
		static bool said;                                            \
		if (!said)                                                   \
			fprintf(stderr, "lab: " format "\n", ##__VA_ARGS__); \
		said = true;                                                 \
	} while (0)

enum exception_type {
	EXCEPTION_CALL = 2,
	EXCEPTION_TRAP = 3,
	EXCEPTION_INSTRUCTION_DEBUG = 6,
	EXCEPTION_DATA_DEBUG = 7,
	EXCEPTION_ALIGNMENT = 10,
	EXCEPTION_INSTRUCTION_FAULT = 11,
	EXCEPTION_DATA_FAULT = 12,
	EXCEPTION_IRQ = 14,
};

struct context {
	enum mode mode;
	uint32_t id;
};

/* The management registers, which every CoreSight component has. */
struct component {
	uint32_t part; /* PIDR0 to PIDR3 */
	uint32_t architecture;
	uint32_t configuration; /* DEVID */
	uint8_t type;
	uint8_t claim;
	bool unlocked;
};

/* What a decoder knows from the packets so far, and what is not yet sent. */
struct encoder {
	uint64_t history[ADDRESS_HISTORY];
	unsigned int nr_history;
	struct context context;
	bool context_known;
	uint64_t timestamp;
	uint32_t atoms; /* the oldest is bit 0, and 1 is taken */
	unsigned int nr_atoms;
	uint64_t since_sync;
	unsigned int size;
	uint8_t fifo[2 * FIFO_SIZE];
};

/* A block is a run of instructions up to a branch, an ISB or an exception. */
struct flow {
	bool begun;
	bool on; /* the last block was traced */
	bool timestamp_due;
	uint64_t page; /* of the instructions that are running */
	uint64_t start; /* of the block */
	struct context context;
	const struct insn *waypoint; /* ends the block, once its target is known */
};

struct trbe {
	uint64_t limit, pointer, base, status, attributes, trigger;
};

struct trace_unit {
	struct arm_cpu *arm;
	struct component component;
	uint64_t regs[TRC_END / 4];
	uint64_t filter_control; /* TRFCR_EL1 */
	bool os_locked;
	bool running;
	uint64_t busy_until; /* instructions retired when it is idle again */
	struct flow flow;
	struct encoder encoder;
	struct trbe trbe;
};

extern struct trace_unit trace_units[MAX_CPUS];

static inline struct trace_unit *trace_unit_of(const struct cpu *cpu)
{
	return &trace_units[cpu->index];
}

/* etm.c */
void etm_init(struct arm_cpu *arm);
void etm_reset(struct trace_unit *unit);
/* Start or stop as the registers say. Only the unit's own CPU may call this. */
void etm_update(struct trace_unit *unit);
bool etm_has_sysreg(unsigned int reg);
/* False leaves the instruction to QEMU. */
bool etm_access_sysreg(struct trace_unit *unit, struct access *access);
void etm_access_memory(struct trace_unit *unit, struct access *access);

/* filter.c */
bool filter_prohibits(const struct trace_unit *unit, enum mode mode);
/* Whether to trace the block that ends before @end. Moves the start/stop logic on. */
bool filter_block(struct trace_unit *unit, uint64_t end);
bool filter_broadcasts(const struct trace_unit *unit, uint64_t address);

/* flow.c */
void flow_start(struct trace_unit *unit);
void flow_stop(struct trace_unit *unit);
/* Call it after retire_before_trap(). */
void flow_exception(struct trace_unit *unit, enum exception_type type, uint64_t from, uint64_t to);

/* packet.c */
void packet_sync(struct trace_unit *unit);
void packet_trace_on(struct trace_unit *unit);
void packet_atom(struct trace_unit *unit, bool taken);
/* With the flow's context, if that is news or @with_context. */
void packet_address(struct trace_unit *unit, uint64_t address, bool with_context);
/* Nothing, unless the flow's context is news. */
void packet_context(struct trace_unit *unit);
/* @at_target: @address is also where the last branch went. */
void packet_exception(struct trace_unit *unit, enum exception_type type, uint64_t address,
		      bool at_target);
void packet_exception_return(struct trace_unit *unit);
void packet_timestamp(struct trace_unit *unit, uint64_t time);
/* Send on all that the unit holds. */
void packet_flush(struct trace_unit *unit);

/* trbe.c */
void trbe_reset(struct trace_unit *unit);
bool trbe_has_register(unsigned int reg);
bool trbe_access(struct trace_unit *unit, struct access *access);
void trbe_write(struct trace_unit *unit, const uint8_t *bytes, size_t size);
/* TSB CSYNC */
void trbe_synchronise(struct trace_unit *unit);

/* coresight.c */
/* False if the register is not a management register. */
bool component_access(struct component *component, struct access *access);
/* Whether @insn, which the bus has refused, is an access that the model will make. */
bool coresight_claims_abort(struct arm_cpu *arm, const struct insn *insn, uint64_t pc);
/* As the abort's handler begins: make the access, and go on after it. */
G_NORETURN void coresight_finish_access(struct arm_cpu *arm);
void coresight_send(struct trace_unit *unit, const uint8_t *bytes, size_t size);

/* tmc.c: the caller holds the bus's lock. */
struct tmc;
extern struct tmc etf, etr;
void tmc_access(struct tmc *tmc, struct cpu *cpu, struct access *access);
/* True if the TMC is a FIFO, and the bytes go on downstream. */
bool tmc_receive(struct tmc *tmc, struct cpu *cpu, uint8_t id, const uint8_t *bytes, size_t size);

#endif
