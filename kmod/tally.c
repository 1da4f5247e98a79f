// SPDX-License-Identifier: GPL-2.0-only
#include "tally.h"

void pmk_passes_rebase(struct pmk_cpu *cpu)
{
	struct pmk_pass *pass;

	for_each_open_pass(pass, cpu->thread) {
		pass->smis = pmk_pmu_read_smis(&cpu->pmu);
		pmk_pmu_read(&cpu->pmu, pass->bases);
	}
}

void pmk_passes_settle(struct pmk_cpu *cpu)
{
	const struct pmk_pmu_cpu *pmu = &cpu->pmu;
	struct pmk_thread *thread = cpu->thread;
	u32 smis = pmk_pmu_read_smis(pmu);
	struct pmk_pass *pass;

	pmk_pmu_read(pmu, thread->counts);
	for_each_open_pass(pass, thread) {
		unsigned long slot;
		u64 gains = 0;

		pmk_pass_add_smis(pass, smis);
		for (slot = pmu->nr_slots; slot; slot--) {
			u64 count = thread->counts[slot - 1];
			u64 gain = pmk_pmu_gain(pmu, pass->bases[slot - 1], count);

			pass->record.counts[slot - 1] += gain;
			pass->bases[slot - 1] = count;
			gains |= gain;
		}
		pass->record.hazards |= pmk_pmu_judge_gain(pmu, gains);
	}
}

void pmk_pass_disturbed(struct pmk_cpu *cpu, struct pmk_pass *pass, unsigned int hazards)
{
	pass->record.hazards |= hazards;
	pmk_passes_flag(cpu->thread, hazards);
	pmk_passes_settle(cpu);
	if (pmk_pmu_is_held(&cpu->pmu))
		pmk_pmu.ops->start(&cpu->pmu, cpu->thread->counts);
}
