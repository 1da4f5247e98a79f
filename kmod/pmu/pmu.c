// SPDX-License-Identifier: GPL-2.0-only
/*
 * What all PMUs have in common: finding them, and owning one beside perf.
 *
 * A pinned, exclusive perf event, the placeholder, keeps perf's other events
 * off a CPU, where they read "not counted". It takes one counter. The rest are
 * ours to program.
 */
#include <linux/cpu.h>
#include <linux/smp.h>

#include "cpu.h"
#include "netlink.h"
#include "pass.h"
#include "pmu/pmu.h"

/* Far sooner than 32 bits can run half their range. Wider counters can wait. */
#define POLL_NARROW_NS (20 * NSEC_PER_MSEC)
#define POLL_WIDE_NS (4 * NSEC_PER_SEC)
#define NARROW_MASK GENMASK_ULL(38, 0)

struct pmk_pmu pmk_pmu;

static struct cpumask surveyed;

static void init_placeholder(struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.pinned = true,
		.exclusive = true,
	};
}

/* A hypervisor may advertise a PMU that it does not provide, and perf has tested that. */
static bool __init perf_has_pmu(void)
{
	struct perf_event_attr attr;
	struct perf_event *event;

	init_placeholder(&attr);
	attr.disabled = true;
	cpus_read_lock();
	event = perf_event_create_kernel_counter(&attr, cpumask_first(cpu_online_mask), NULL, NULL,
						 NULL);
	cpus_read_unlock();
	if (IS_ERR(event))
		return PTR_ERR(event) == -EBUSY || PTR_ERR(event) == -ENOMEM;
	perf_event_release_kernel(event);
	return true;
}

void __init pmk_pmu_init(void)
{
	static const struct pmk_pmu_ops *const backends[] = { PMK_PMU_BACKENDS };
	unsigned int i;

	if (!perf_has_pmu())
		return;
	for (i = 0; i < ARRAY_SIZE(backends) && !pmk_pmu.ops; i++)
		if (backends[i]->detect())
			pmk_pmu.ops = backends[i];
	for (i = 0; pmk_pmu.ops && pmk_pmu.ops->quirks[i].description; i++)
		if (pmk_pmu.ops->quirks[i].applies())
			pmk_pmu.quirks |= BIT(i);
}

static void survey_cpu(void *unused)
{
	/* Too large for an interrupt's stack; the CPUs take turns. */
	static struct pmk_core_type found;
	unsigned int i;

	memset(&found, 0, sizeof(found));
	if (!pmk_pmu.ops->describe(&found))
		return;
	for (i = 0; i < pmk_pmu.nr_core_types; i++)
		if (pmk_pmu.core_types[i].id == found.id &&
		    pmk_pmu.core_types[i].counters == found.counters)
			break;
	if (i == PMK_MAX_CORE_TYPES)
		return;
	if (i == pmk_pmu.nr_core_types)
		pmk_pmu.core_types[pmk_pmu.nr_core_types++] = found;
	cpumask_set_cpu(smp_processor_id(), &pmk_pmu.core_types[i].cpus);
}

void pmk_pmu_survey(void)
{
	int cpu;

	if (!pmk_pmu.ops)
		return;
	cpus_read_lock();
	for_each_online_cpu(cpu)
		if (!cpumask_test_and_set_cpu(cpu, &surveyed))
			smp_call_function_single(cpu, survey_cpu, NULL, true);
	cpus_read_unlock();
}

int pmk_pmu_core_type(unsigned int cpu)
{
	unsigned int i;

	for (i = 0; i < pmk_pmu.nr_core_types; i++)
		if (cpumask_test_cpu(cpu, &pmk_pmu.core_types[i].cpus))
			return i;
	return -ENODEV;
}

bool pmk_pmu_counts_smis(bool held)
{
	return pmk_pmu.ops && pmk_pmu.ops->can_count_smis && pmk_pmu.ops->can_count_smis(held);
}

unsigned int pmk_pmu_unheld_hazards(void)
{
	bool loses_smis = pmk_pmu_counts_smis(true) && !pmk_pmu_counts_smis(false);

	return PMK_HAZARD_UNCOUNTED | (loses_smis ? PMK_HAZARD_SMIS_UNSEEN : 0);
}

int pmk_pmu_add_counter(struct pmk_counter_set *set, unsigned int core_type,
			const struct pmk_counter *counter, struct netlink_ext_ack *extack)
{
	const struct pmk_core_type *type = &pmk_pmu.core_types[core_type];
	const struct pmk_counter *other;
	struct pmk_counter *added;

	if (!pmk_pmu.nr_core_types)
		return pmk_refuse(extack, -EOPNOTSUPP,
				  "this machine has no PMU; use -e time, or --engine step");
	if (core_type >= pmk_pmu.nr_core_types ||
	    !(type->counters & ~set->numbers & BIT_ULL(counter->number)))
		return pmk_refuse(extack, -EINVAL,
				  "that counter does not exist, is reserved, or is used twice");
	for_each_counter(other, set)
		if (other->slot == counter->slot)
			return pmk_refuse(extack, -EINVAL,
					  "two counters of one core type feed the same slot");
	if (counter->config & ~type->config_mask)
		return pmk_refuse(extack, -EINVAL,
				  "an event sets selector bits that are reserved on this CPU");

	added = &set->counters[set->nr_counters++];
	*added = *counter;
	set->numbers |= BIT_ULL(counter->number);
	set->counts_kernel |= !!(counter->modes & PMK_MODE_KERNEL);
	if (counter->interrupts)
		set->leader = added;
	set->register_mask = GENMASK_ULL(max(type->width, type->register_width) - 1, 0);
	set->width_mask = GENMASK_ULL(type->width - 1, 0);
	return pmk_pmu.ops->encode(set, added, extack);
}

static ktime_t poll_period(const struct pmk_pmu_cpu *pmu)
{
	return pmu->mask <= NARROW_MASK ? POLL_NARROW_NS : POLL_WIDE_NS;
}

static enum hrtimer_restart poll_counters(struct hrtimer *timer)
{
	unsigned long flags;
	struct pmk_cpu *cpu = pmk_cpu_lock_thread(&flags);

	if (cpu) {
		pmk_passes_settle(cpu);
		pmk_cpu_unlock(cpu, flags);
	}
	hrtimer_forward_now(timer,
			    poll_period(container_of(timer, struct pmk_pmu_cpu, poll_timer)));
	return HRTIMER_RESTART;
}

/* Adds back what a counter had when the switch cleared it. */
static void repair_after_switch(struct irq_work *work)
{
	unsigned long flags;
	struct pmk_cpu *cpu = pmk_cpu_lock_thread(&flags);
	unsigned int slot;

	if (!cpu)
		return;
	for (slot = 0; slot < cpu->pmu.nr_slots; slot++) {
		u64 *count = &cpu->thread->counts[slot];
		u64 now = pmk_counter_read(cpu->pmu.read_indexes[slot]);

		/* It has had no time to count, so it is near its old value or near zero. */
		if (pmk_pmu_gain(&cpu->pmu, 0, now) < pmk_pmu_gain(&cpu->pmu, *count, now))
			*count += now;
		else
			*count = now;
	}
	if (pmk_pmu_is_held(&cpu->pmu))
		pmk_pmu.ops->start(&cpu->pmu, cpu->thread->counts);
	pmk_cpu_unlock(cpu, flags);
}

/* A slot that this core type lacks reads some other counter, and user space knows to ignore it. */
static void lay_out(struct pmk_pmu_cpu *pmu)
{
	const struct pmk_counter *counter;

	pmu->nr_slots = pmk_session.nr_slots;
	pmu->mask = pmu->set->width_mask;
	memset32(pmu->read_indexes, pmu->set->counters[0].read_index, PMK_MAX_SLOTS);
	for_each_counter(counter, pmu->set) {
		pmu->read_indexes[counter->slot] = counter->read_index;
		if (counter->interrupts ||
		    (pmk_session.presets[counter->slot] & pmu->mask) != PMK_COUNT_ORIGIN)
			pmu->may_be_cleared = true;
	}
}

int pmk_pmu_claim(struct pmk_pmu_cpu *pmu, unsigned int cpu, const struct pmk_counter_set *set,
		  struct netlink_ext_ack *extack)
{
	perf_overflow_handler_t handler = NULL;
	struct perf_event_attr attr;
	struct perf_event *event;
	unsigned long flags;
	int err;

	init_placeholder(&attr);
	if (pmk_pmu.ops->choose_placeholder)
		handler = pmk_pmu.ops->choose_placeholder(&attr, set);
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, handler, NULL);
	if (IS_ERR(event))
		return pmk_refuse(extack, PTR_ERR(event),
				  "perf would not lend the PMU; unload other PMU drivers");
	if (event->state != PERF_EVENT_STATE_ACTIVE) {
		perf_event_release_kernel(event);
		return pmk_refuse(
			extack, -EBUSY,
			"the counters are busy with a pinned perf event; stop its owner, or choose other CPUs with --cpu");
	}

	local_irq_save(flags);
	pmu->placeholder = event;
	pmu->set = set;
	lay_out(pmu);
	err = pmk_pmu.ops->claim(pmu, extack);
	if (err)
		memset(pmu, 0, sizeof(*pmu));
	local_irq_restore(flags);
	if (err) {
		perf_event_release_kernel(event);
		return err;
	}

	pmu->after_switch = IRQ_WORK_INIT_HARD(repair_after_switch);
	hrtimer_setup(&pmu->poll_timer, poll_counters, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&pmu->poll_timer, poll_period(pmu), HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

void pmk_pmu_release(struct pmk_pmu_cpu *pmu)
{
	struct perf_event *placeholder = pmu->placeholder;
	unsigned long flags;

	if (placeholder) {
		hrtimer_cancel(&pmu->poll_timer);
		irq_work_sync(&pmu->after_switch);
		local_irq_save(flags);
		pmk_pmu.ops->release(pmu);
		WRITE_ONCE(pmu->set, NULL);
		local_irq_restore(flags);
		perf_event_release_kernel(placeholder);
	}
	memset(pmu, 0, sizeof(*pmu));
}

void pmk_pmu_start(struct pmk_pmu_cpu *pmu, const u64 *counts, const struct task_struct *task)
{
	pmk_pmu.ops->start(pmu, counts);
	if (pmk_pmu.ops->switch_clears_counters && pmk_pmu.ops->switch_clears_counters(task)) {
		pmu->may_be_cleared = false;
		irq_work_queue(&pmu->after_switch);
	}
}
