// SPDX-License-Identifier: GPL-2.0-only
/* Which CPU last locked a cache line. Plain loads and stores are not seen. */
#include "model.h"

#define LINE_SHIFT 6
#define NR_LINES 65536
#define LOCK_CYCLES 18
#define SNOOP_CYCLES 70

/* A direct-mapped cache of line * MAX_CPUS + owner. */
static uint64_t owners[NR_LINES];

bool coherence_lock(struct cpu *cpu, enum mode mode, qemu_plugin_meminfo_t info, uint64_t address)
{
	struct qemu_plugin_hwaddr *physical = qemu_plugin_get_hwaddr(info, address);
	uint64_t line, mine, before;

	tally_add(cpu, mode, TALLY_LOCKED, 1);
	tally_add(cpu, mode, TALLY_LOCK_STALL, LOCK_CYCLES);
	if (!physical)
		return false;

	line = qemu_plugin_hwaddr_phys_addr(physical) >> LINE_SHIFT;
	mine = line * MAX_CPUS + cpu->index;
	before = __atomic_exchange_n(&owners[line % NR_LINES], mine, __ATOMIC_RELAXED);
	if (before == mine || before / MAX_CPUS != line)
		return false;

	tally_add(cpu, mode, TALLY_SNOOP_HIT, 1);
	tally_add(cpu, mode, TALLY_SNOOP_STALL, SNOOP_CYCLES);
	return true;
}
