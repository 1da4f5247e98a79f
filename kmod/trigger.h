/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_TRIGGER_H
#define PMK_TRIGGER_H

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "session.h"

struct pmk_cpu;
struct pmk_pass;

/* Where a trigger rests: no program maps the first page, or jumps to its end. */
#define PMK_NOWHERE (PAGE_SIZE - 8)

/*
 * A hardware breakpoint on one CPU. Perf grants the debug register, so that
 * debuggers keep theirs, and it stays installed for the whole session.
 */
struct pmk_trigger {
	struct perf_event *event;
	unsigned long address;
	unsigned long installed; /* the address that perf's driver last wrote */
	unsigned long address_mask; /* the bits that the register takes */
	unsigned int slot; /* the debug register, unless perf has rescheduled the event */
	u64 scheduled; /* the event's time stamp when @slot was found */
	struct pmk_pass *pass; /* of the loaded thread, or NULL */
	struct pmk_cpu *cpu;
	enum pmk_role role;
	u32 bit; /* tells it from the CPU's other triggers */
	bool on_data;
};

unsigned int pmk_trigger_count(void);

/* It starts out aimed nowhere. @like gives its type, its length and its privilege. */
int pmk_trigger_create(struct pmk_trigger *trigger, unsigned int cpu, const struct pmk_point *like,
		       bool in_kernel, perf_overflow_handler_t handler);
void pmk_trigger_destroy(struct pmk_trigger *trigger);

/* Aims it through perf's driver. On its own CPU, with interrupts off. */
void pmk_trigger_install(struct pmk_trigger *trigger, unsigned long address);

#endif /* PMK_TRIGGER_H */
