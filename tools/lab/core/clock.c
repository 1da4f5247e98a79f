// SPDX-License-Identifier: GPL-2.0-only
/* Time, and what falls due with it. The guest's time is the host's. */
#include <sched.h>
#include <time.h>

#include "model.h"

#define NSEC_PER_SEC 1000000000ULL
#define POLL_INSTRUCTIONS 4096
#define SPINS_PER_YIELD 16

uint64_t clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void clock_halt(unsigned int index, void *unused)
{
	cpus[index].halted_since_ns = clock_ns();
}

void clock_resume(unsigned int index, void *unused)
{
	struct cpu *cpu = &cpus[index];

	cpu->resumed_ns = clock_ns();
	if (cpu->halted_since_ns)
		cpu->halted_ns += cpu->resumed_ns - cpu->halted_since_ns;
	cpu->halted_since_ns = 0;
	cpu->fuel = 0;
}

/* The CPU that this one waits for may itself be waiting for this core of the host's. */
void clock_spin(unsigned int index, void *data)
{
	const struct insn *insn = data;

	if (insn->mode == MODE_KERNEL && !(++cpus[index].nr_spins % SPINS_PER_YIELD))
		sched_yield();
}

/* Interrupts that a slow or halted CPU has missed are not made up for. */
static void poll_extra_interrupt(struct cpu *cpu)
{
	uint64_t hz = knobs.irq_hz, now;

	if (!hz || !knobs.booted)
		return;
	now = clock_ns();
	if (now >= cpu->irq_due_ns && arch_raise_extra_interrupt(cpu))
		cpu->irq_due_ns = now + NSEC_PER_SEC / hz;
}

bool cpu_service(struct cpu *cpu, enum mode mode)
{
	uint64_t retired = cpu_retired(cpu);

	arch_service(cpu, mode);
	poll_extra_interrupt(cpu);
	counters_update(cpu);
	cpu->fuel = MIN(POLL_INSTRUCTIONS, counters_horizon(cpu));

	if (!cpu->overflow_due)
		return false;
	if (cpu->overflow_due > retired) {
		cpu->fuel = MIN((uint64_t)cpu->fuel, cpu->overflow_due - retired);
		return false;
	}
	cpu->overflow_due = 0;
	arch_raise_overflow_interrupt(cpu);
	return true;
}
