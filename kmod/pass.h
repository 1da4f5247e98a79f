/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_PASS_H
#define PMK_PASS_H

#include "cpu.h"
#include "thread.h"

#define for_each_open_pass(pass, thread) \
	for ((pass) = (thread)->open; (pass); (pass) = (pass)->next_open)

/* The thread that @cpu has loaded enters or leaves a region. The caller holds the lock. */
void pmk_pass_enter(struct pmk_cpu *cpu, struct pmk_pass *pass);
void pmk_pass_leave(struct pmk_cpu *cpu, struct pmk_pass *pass, enum pmk_end end);

/* For a thread that is not loaded. The whole program's pass outlives an exec. */
void pmk_passes_begin_program(struct pmk_thread *thread, unsigned int hazards);
void pmk_passes_end(struct pmk_cpu *cpu, struct pmk_thread *thread, enum pmk_end end);

static inline void pmk_passes_flag(struct pmk_thread *thread, unsigned int hazards)
{
	struct pmk_pass *pass;

	if (unlikely(hazards)) {
		for_each_open_pass(pass, thread)
			pass->hazards |= hazards;
	}
}

static inline void pmk_passes_note(struct pmk_thread *thread, enum pmk_noise noise)
{
	struct pmk_pass *pass;

	for_each_open_pass(pass, thread)
		pass->noise[noise]++;
}

/* Room for a record of @thread's, with its header filled in; or NULL if it is lost. */
static inline void *pmk_record_reserve(struct pmk_cpu *cpu, const struct pmk_thread *thread,
				       enum pmk_record_type type, size_t size, u64 time)
{
	struct pmk_record *record = pmk_ring_reserve(cpu->ring, size);

	if (likely(record))
		*record = (struct pmk_record){
			.type = type,
			.size = size,
			.cpu = cpu->id,
			.pid = thread->pid,
			.tid = thread->tid,
			.time = time,
		};
	return record;
}

#endif /* PMK_PASS_H */
