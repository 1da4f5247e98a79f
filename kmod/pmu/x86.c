// SPDX-License-Identifier: GPL-2.0-only
#include "netlink.h"
#include "pmu/pmu.h"

u64 pmk_x86_selector(const struct pmk_counter *counter)
{
	u64 selector = counter->config | ARCH_PERFMON_EVENTSEL_ENABLE;

	if (counter->modes & PMK_MODE_USER)
		selector |= ARCH_PERFMON_EVENTSEL_USR;
	if (counter->modes & PMK_MODE_KERNEL)
		selector |= ARCH_PERFMON_EVENTSEL_OS;
	if (counter->interrupts)
		selector |= ARCH_PERFMON_EVENTSEL_INT;
	return selector;
}

u64 pmk_x86_update_msr(u32 msr, u64 mask, u64 bits)
{
	u64 old = native_rdmsrq(msr);

	if ((old & mask) != (bits & mask))
		wrmsrq(msr, (old & ~mask) | (bits & mask));
	return old;
}

int pmk_x86_refuse_busy(struct netlink_ext_ack *extack)
{
	return pmk_refuse(
		extack, -EBUSY,
		"the counters are busy with firmware or a tool that bypasses perf; stop it, or choose other CPUs with --cpu");
}

void pmk_x86_expect(struct pmk_pmu_cpu *pmu, u32 msr, u64 mask, u64 value, unsigned int hazard)
{
	struct pmk_check *check = pmu->checks;

	while (check->reg)
		check++;
	if (msr && mask)
		*check = (struct pmk_check){ msr, hazard, mask, value & mask };
}

/* Does the register take @value? Afterwards it is as it was, and that is in @saved. */
static bool try_msr(u32 msr, u64 value, u64 *saved)
{
	return !rdmsrq_safe(msr, saved) && !wrmsrq_safe(msr, value) && !wrmsrq_safe(msr, *saved);
}

/* Whatever could fault is tried here, where failing is still an option. */
int pmk_x86_claim(struct pmk_pmu_cpu *pmu, struct netlink_ext_ack *extack)
{
	const struct pmk_counter *counter;
	u64 count;

	if (pmu->set->numbers & BIT_ULL(pmu->placeholder->hw.idx))
		return pmk_refuse(extack, -EBUSY,
				  "perf took a counter that pmk needs; measure fewer events");

	for_each_counter(counter, pmu->set) {
		u64 *control = &pmu->saved_control[counter->slot];
		u64 *extra = &pmu->saved_extra[counter->slot];

		if (counter->control_reg && !rdmsrq_safe(counter->control_reg, control) &&
		    *control & ARCH_PERFMON_EVENTSEL_ENABLE)
			return pmk_x86_refuse_busy(extack);
		if (rdmsrq_safe(counter->count_reg, &count) ||
		    (counter->control_reg &&
		     !try_msr(counter->control_reg, counter->config, control)) ||
		    (counter->extra_reg && !try_msr(counter->extra_reg, counter->extra, extra)))
			return pmk_refuse(
				extack, -EINVAL,
				"this CPU rejects an event's code or mask; check it with pmk events");
		pmk_x86_expect(pmu, counter->control_reg, U64_MAX, counter->control,
			       PMK_HAZARD_TAMPERED);
	}
	return 0;
}

void pmk_x86_release(struct pmk_pmu_cpu *pmu)
{
	const struct pmk_counter *counter;

	for_each_counter(counter, pmu->set) {
		if (!counter->control_reg || native_rdmsrq(counter->control_reg) != counter->config)
			continue;
		wrmsrq(counter->control_reg, pmu->saved_control[counter->slot]);
		if (counter->extra_reg)
			wrmsrq(counter->extra_reg, pmu->saved_extra[counter->slot]);
	}
}

void pmk_x86_hold(const struct pmk_counter_set *set, u32 global_control)
{
	if (global_control && set->counts_kernel)
		pmk_x86_update_msr(global_control, set->numbers, 0);
}

void pmk_x86_unhold(const struct pmk_counter_set *set, u32 global_control)
{
	if (global_control)
		pmk_x86_update_msr(global_control, set->numbers, U64_MAX);
}

/* Before this task, or every task, may use RDPMC, perf clears the counters that it has used. */
bool pmk_x86_switch_clears_counters(const struct task_struct *task)
{
	return native_read_cr4() & X86_CR4_PCE ||
	       (task->mm && atomic_read(&task->mm->context.perf_rdpmc_allowed));
}

void pmk_x86_reload_leader(struct pmk_pmu_cpu *pmu, const u64 *counts)
{
	wrmsrq(pmu->set->leader->count_reg, counts[0] & pmu->set->register_mask);
}

void pmk_x86_start(struct pmk_pmu_cpu *pmu, const u64 *counts)
{
	const struct pmk_counter *counter;

	for_each_counter(counter, pmu->set) {
		wrmsrq(counter->count_reg, counts[counter->slot] & pmu->set->register_mask);
		if (counter->extra_reg)
			wrmsrq(counter->extra_reg, counter->extra);
		if (counter->control_reg)
			wrmsrq(counter->control_reg, counter->control);
	}
}

void pmk_x86_stop(struct pmk_pmu_cpu *pmu)
{
	const struct pmk_counter *counter;

	for_each_counter(counter, pmu->set)
		if (counter->control_reg && native_rdmsrq(counter->control_reg) == counter->control)
			wrmsrq(counter->control_reg, counter->config);
}
