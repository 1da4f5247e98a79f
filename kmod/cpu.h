/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_CPU_H
#define PMK_CPU_H

#include <linux/irqflags.h>
#include <linux/percpu.h>
#include <linux/preempt.h>

#include "arch/arch.h"
#include "buffer.h"
#include "clock.h"
#include "pmu/pmu.h"
#include "sample.h"
#include "session.h"
#include "trigger.h"

struct pmk_thread;

/*
 * What the session holds on one CPU. Only that CPU touches it, and the state
 * of the thread that runs there, under pmk_cpu_lock().
 */
struct pmk_cpu {
	struct pmk_thread *thread; /* the followed thread that runs here, if any */
	struct pmk_ring *ring; /* NULL if the session does not have this CPU */
	struct pmk_trigger (*triggers)[PMK_NR_ROLES]; /* by region */
	unsigned int id;
	bool locked;
	bool has_stale_triggers;
	u8 core_types; /* for the passes that run here */
	u16 hazards; /* likewise */
	struct pmk_clock clock; /* good while a thread is loaded */
	unsigned long debug_flags;
	unsigned long deferred_ip; /* of a sample that found the lock taken */
	unsigned long overflowed_at; /* in jiffies */
	struct pmk_pmu_cpu pmu;
	struct pmk_trace_cpu *trace; /* NULL if nothing is traced here */
};

DECLARE_PER_CPU(struct pmk_cpu, pmk_cpu);

/*
 * For handlers that run with interrupts off. NMIs and kernel breakpoints come
 * all the same, and must keep their hands off if this fails.
 */
static inline bool pmk_cpu_trylock(struct pmk_cpu *cpu)
{
	if (unlikely(cpu->locked))
		return false;
	cpu->locked = true;
	barrier();
	return true;
}

static inline void pmk_cpu_unlock_tried(struct pmk_cpu *cpu)
{
	barrier();
	cpu->locked = false;
	barrier();
	if (unlikely(cpu->deferred_ip))
		pmk_sample_deferred(cpu);
}

static inline struct pmk_cpu *pmk_cpu_lock(unsigned long *flags)
{
	struct pmk_cpu *cpu;

	local_irq_save(*flags);
	cpu = this_cpu_ptr(&pmk_cpu);
	cpu->debug_flags = pmk_arch_mask_debug();
	cpu->locked = true;
	barrier();
	return cpu;
}

static inline void pmk_cpu_unlock(struct pmk_cpu *cpu, unsigned long flags)
{
	unsigned long debug_flags = cpu->debug_flags;

	pmk_cpu_unlock_tried(cpu);
	pmk_arch_restore_debug(debug_flags);
	local_irq_restore(flags);
}

/* Locks the CPU only if it runs a followed thread. Every other task pays for this test. */
static inline struct pmk_cpu *pmk_cpu_lock_thread(unsigned long *flags)
{
	struct pmk_cpu *cpu;

	/* arm64's pseudo-NMIs come through the tracepoints of interrupts. */
	if (!this_cpu_read(pmk_cpu.thread) || in_nmi())
		return NULL;
	cpu = pmk_cpu_lock(flags);
	if (likely(cpu->thread))
		return cpu;
	pmk_cpu_unlock(cpu, *flags);
	return NULL;
}

/* Takes triggers and counters on every CPU, now and as more come online. */
int pmk_cpus_claim(struct netlink_ext_ack *extack);
void pmk_cpus_release(void);

/* Makes every CPU notice a change to the threads or to their points. */
void pmk_cpus_refresh(void);

/* Gives the hardware to @thread, or takes it back. The caller holds the lock. */
void pmk_cpu_load(struct pmk_cpu *cpu, struct pmk_thread *thread);
void pmk_cpu_unload(struct pmk_cpu *cpu);

#endif /* PMK_CPU_H */
