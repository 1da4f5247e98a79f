// SPDX-License-Identifier: GPL-2.0-only
/* Hardware breakpoints that can be aimed from a handler or the scheduler. */
#include "arch/arch.h"
#include "trigger.h"

unsigned int pmk_trigger_count(void)
{
	return pmk_arch_breakpoints();
}

int pmk_trigger_create(struct pmk_trigger *trigger, unsigned int cpu, const struct pmk_point *like,
		       bool in_kernel, perf_overflow_handler_t handler)
{
	static const u32 types[] = {
		[PMK_ACCESS_EXECUTE] = HW_BREAKPOINT_X,
		[PMK_ACCESS_READ] = HW_BREAKPOINT_R,
		[PMK_ACCESS_WRITE] = HW_BREAKPOINT_W,
		[PMK_ACCESS_READ_WRITE] = HW_BREAKPOINT_RW,
	};
	struct perf_event_attr attr;
	struct perf_event *event;
	unsigned long flags;

	trigger->on_data = like->access != PMK_ACCESS_EXECUTE;
	trigger->address_mask = -PMK_ARCH_CODE_ALIGNMENT;
	if (trigger->on_data)
		trigger->address_mask = -PMK_ARCH_DATA_ALIGNMENT;

	hw_breakpoint_init(&attr);
	attr.disabled = true;
	attr.sample_type = PERF_SAMPLE_PERIOD; /* the shortest way to the handler */
	attr.exclude_kernel = !in_kernel;
	attr.bp_type = types[like->access];
	attr.bp_addr = PMK_NOWHERE;
	attr.bp_len = trigger->on_data ? like->length : PMK_ARCH_CODE_LENGTH;
	/* arm64 takes the bytes to watch from the low bits, which no mapping changes. */
	if (trigger->on_data)
		attr.bp_addr += (like->offset + like->address) % 8;
	/* Let the kernel refuse an address that it cannot trap at. */
	else if (in_kernel)
		attr.bp_addr = like->address;

	event = perf_event_create_kernel_counter(&attr, cpu, NULL, handler, trigger);
	if (IS_ERR(event))
		return PTR_ERR(event);
	trigger->event = event;
	counter_arch_bp(event)->address = PMK_NOWHERE;
	perf_event_enable(event);
	if (event->state != PERF_EVENT_STATE_ACTIVE)
		return -ENOSPC;

	local_irq_save(flags);
	pmk_trigger_install(trigger, PMK_NOWHERE);
	local_irq_restore(flags);
	return 0;
}

void pmk_trigger_destroy(struct pmk_trigger *trigger)
{
	if (trigger->event)
		perf_event_release_kernel(trigger->event);
}

/* modify_user_hw_breakpoint() sleeps, so this does what a context switch would. */
void pmk_trigger_install(struct pmk_trigger *trigger, unsigned long address)
{
	struct perf_event *event = trigger->event;
	unsigned long others;

	trigger->address = address;
	trigger->installed = address;
	/* Perf removes every event before a reboot. */
	if (event->state != PERF_EVENT_STATE_ACTIVE)
		return;
	event->pmu->del(event, 0);
	others = pmk_arch_slots_in_use(trigger);
	counter_arch_bp(event)->address = address & trigger->address_mask;
	event->pmu->add(event, PERF_EF_START);
	trigger->slot = pmk_arch_first_slot(pmk_arch_slots_in_use(trigger) & ~others);
	trigger->scheduled = event->tstamp;
}
