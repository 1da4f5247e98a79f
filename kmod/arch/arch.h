/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between architectures in breakpoints, calls and clocks. */
#ifndef PMK_ARCH_H
#define PMK_ARCH_H

#include <linux/ptrace.h>
#include <linux/uaccess.h>

#include "trigger.h"

/* A call, as its first instruction finds it. */
struct pmk_frame {
	unsigned long sp;
	unsigned long return_address; /* 0 if it could not be read */
};

/* What a trap at one of a frame's guards means. */
enum pmk_verdict {
	PMK_STILL_INSIDE,
	PMK_RETURNED,
	PMK_UNWOUND,
};

/* An instruction that a thread is to be taken past. */
enum pmk_step {
	PMK_STEP_UNREADABLE,
	PMK_STEP_BRANCH,
	PMK_STEP_STRAIGHT,
	PMK_STEP_EXCLUSIVE, /* any trap between such a load and its store makes the store fail */
};

#ifdef CONFIG_X86_64
#include "arch/x86.h"
#else
#include "arch/arm64.h"
#endif

/* Has perf rescheduled the event, perhaps into another register? */
static __always_inline bool pmk_trigger_is_stale(const struct pmk_trigger *trigger)
{
	return trigger->event->tstamp != trigger->scheduled;
}

/* A hundred instructions quicker than pmk_trigger_install(), unless it is stale. */
static __always_inline void pmk_trigger_move(struct pmk_trigger *trigger, unsigned long address)
{
	struct perf_event *event = trigger->event;

	if (unlikely(pmk_trigger_is_stale(trigger))) {
		pmk_trigger_install(trigger, address);
		return;
	}
	trigger->address = address;
	if (PMK_ARCH_DATA_ALIGNMENT > 1)
		address &= trigger->address_mask;
	counter_arch_bp(event)->address = address;
	pmk_arch_write_register(trigger, address);
}

#endif /* PMK_ARCH_H */
