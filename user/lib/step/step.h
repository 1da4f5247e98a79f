/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The step engine, from the top down:
 *
 *	step.c		attaches, waits for stops, and lets go
 *	thread.c	turns a thread's stops into instructions, and sets it going again
 *	pass.c		turns instructions into passes and records
 *	place.c		finds the regions' points in a process
 *	pin.c		keeps the tracer and a stepping thread on one CPU
 *
 * A thread *arrives* at an instruction only once that has run or faulted. So a
 * signal handler that slips in before it comes before the arrival too, as it
 * does with a hardware breakpoint.
 */
#ifndef PMK_STEP_H
#define PMK_STEP_H

#include <sched.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "step/cpu.h"

enum step_edge {
	STEP_START,
	STEP_END,
	STEP_NR_EDGES
};

/* Where each point lies in one process; 0 if it is not mapped. */
struct step_places {
	uint64_t points[PMK_MAX_REGIONS][STEP_NR_EDGES];
};

struct step_pass {
	bool open;
	bool measured; /* if not, it is only followed to its end */
	uint16_t hazards;
	uint64_t index;
	uint64_t began;
	uint64_t counts[PMK_NR_STEP_SLOTS];
	uint64_t syscalls;
	uint64_t signals;
	/* Of a function: */
	uint64_t return_address;
	uint64_t caller_sp;
	bool had_frame;
	uint64_t frameless_calls; /* made at the caller's depth, and yet to return */
};

struct step_pin {
	bool pinned;
	int cpu;
	cpu_set_t own;
	uint64_t steps; /* in a row */
};

/* How a thread was last set going. */
enum step_motion {
	STEP_DORMANT, /* the child, before its exec */
	STEP_NEW, /* has yet to stop for the first time */
	STEP_RUNNING, /* natively, up to a trigger */
	STEP_STEPPING,
	STEP_LEAPING, /* to one of its instruction's exits */
	STEP_TO_SYSCALL,
	STEP_IN_SYSCALL,
	STEP_TO_HANDLER,
};

struct step_thread {
	LIST_ENTRY(step_thread) link;
	pid_t tid;
	pid_t pid;
	bool attached; /* was running before we came */

	enum step_motion motion;
	struct step_regs regs; /* as they were then */
	struct step_insn insn; /* at regs.pc, unless it runs natively */
	struct step_traps traps; /* in its debug registers */
	long syscall;
	struct step_pin pin;

	bool held; /* by a stop signal, until a SIGCONT */
	bool must_step; /* is at a trigger, which would only fire again */
	unsigned int
		retry_steps; /* left, with no data traps, for an exclusive sequence to succeed */
	bool past_access; /* its next instruction has fired a data trigger already */
	bool arrived; /* at regs.pc, though the instruction has not retired */
	bool phantom; /* is to restart a system call only because it is traced */
	uint64_t interrupted_pc; /* where it had arrived when a handler was called */
	uint64_t signal_stack;
	uint64_t signal_stack_size;
	int signal; /* whose handler it is entering */

	/* Code that it has yet to reach, read since its last taken branch. */
	uint64_t text_start;
	size_t text_size;
	uint8_t text[STEP_TEXT_SIZE];

	bool watches_maps; /* stops at each system call */
	struct step_places places;
	struct step_pass passes[PMK_MAX_REGIONS];
};

struct step_region {
	struct stat files[STEP_NR_EDGES];
	uint64_t nr_begun;
	uint64_t nr_measured;
	bool always_step; /* breakpoints alone cannot tell where its passes end */
};

struct step_engine {
	const struct pmk_plan *plan;
	struct pmk_target *target;
	struct pmk_sink *sink;
	struct pmk_outcome *outcome;

	struct step_region regions[PMK_MAX_REGIONS];
	struct step_limits limits;
	struct step_pin pin;
	LIST_HEAD(, step_thread) threads;

	bool wants_stop;
	bool failed;
	uint64_t nr_records;
	uint64_t nr_instructions;
};

/* A region's start or end, or NULL if it has none. */
static inline const struct pmk_point *step_point(const struct step_engine *engine,
						 unsigned int region, enum step_edge edge)
{
	const struct pmk_region *spec = &engine->plan->regions[region];

	if (edge == STEP_END)
		return spec->has_end ? &spec->end : NULL;
	return spec->kind == PMK_REGION_PROGRAM ? NULL : &spec->start;
}

#define step_for_each_region(region, engine) \
	for (unsigned int region = 0; region < (engine)->plan->run.nr_regions; region++)

/* thread.c: these return -1 with errno set. */
int step_thread_stopped(struct step_engine *engine, struct step_thread *thread, int status);
/* Returns 1 if the thread must stop once more before it can go. */
int step_thread_detach(struct step_thread *thread, int status);

/* pass.c */
void step_passes_begin_thread(struct step_engine *engine, struct step_thread *thread);
void step_passes_arrive(struct step_engine *engine, struct step_thread *thread);
void step_passes_access(struct step_engine *engine, struct step_thread *thread, unsigned int hits);
void step_passes_count(struct step_engine *engine, struct step_thread *thread,
		       const struct step_counts *counts);
void step_passes_count_signal(struct step_engine *engine, struct step_thread *thread);
/* Ends the function passes that the thread's instruction has left. */
void step_passes_leave_frames(struct step_engine *engine, struct step_thread *thread,
			      const struct step_regs *after);
void step_passes_end(struct step_engine *engine, struct step_thread *thread, enum pmk_end end);
bool step_passes_need_steps(const struct step_engine *engine, const struct step_thread *thread);
/* Adds the triggers to wait for; while stepping, only those on data are needed. */
void step_passes_add_traps(const struct step_engine *engine, const struct step_thread *thread,
			   bool stepping, struct step_traps *traps);
void step_traps_add(struct step_traps *traps, struct step_trap trap);

/* pin.c */
void step_pin(struct step_engine *engine, struct step_thread *thread);
/* A @tid of 0 is the tracer. */
void step_unpin(pid_t tid, struct step_pin *state);

/* place.c */
int step_places_init(struct step_engine *engine);
void step_places_find(struct step_engine *engine, pid_t tid, struct step_places *places);
/* Whether a point lies outside the program itself, and so may come and go. */
bool step_places_can_move(const struct step_engine *engine, pid_t tid);

#endif /* PMK_STEP_H */
