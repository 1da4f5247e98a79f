// SPDX-License-Identifier: GPL-2.0-only
/*
 * The software engine: a thread that would be stepped runs in the code cache
 * instead, and what it did there goes to the same passes.
 *
 * A pass that begins and ends with a stop costs as much as a hundred thousand
 * instructions. Where passes come thick and fast, a process's threads therefore
 * stay in the cache and log each point that they pass, and the log is played
 * back here.
 */
#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "software/step/step.h"
#include "base/util.h"

/* Logging begins once so many edges in a row have cost pmk over 1/LOGGING_SHARE of the program's time. */
#define EDGES_TO_JUDGE 32
#define LOGGING_SHARE 8
#define QUIET_TICKS 10
#define NS_BETWEEN_LOOKS NSEC_PER_SEC
#define MAX_POINTS (PMK_MAX_REGIONS * STEP_NR_EDGES * STEP_MAX_COPIES)

static struct step_thread *thread_of(struct cache_client *client)
{
	return (struct step_thread *)((char *)client - offsetof(struct step_thread, cached.client));
}

static void on_count(struct cache_client *client, const struct cache_totals *totals)
{
	struct step_thread *thread = thread_of(client);

	step_passes_add(thread->cached.engine, thread, totals->of, totals->of[CACHE_SYSCALLS]);
}

static void on_range(struct cache_client *client, const struct cache_range *range, uint64_t count)
{
	struct step_thread *thread = thread_of(client);

	step_profile_span(thread->cached.engine, thread, range, count);
}

static void on_edge(struct cache_client *client, uint64_t from, uint64_t to, uint64_t count)
{
	struct step_thread *thread = thread_of(client);

	step_profile_edge(thread->cached.engine, thread, from, to, count);
}

static void play_return(struct step_engine *engine, struct step_thread *thread,
			const struct cache_event *event)
{
	struct step_regs *after = &thread->cached.after_return;

	after->pc = event->return_address;
	after->sp = event->sp + STEP_CALL_PUSHES;
	thread->insn.kind = STEP_RETURN;
	thread->insn.indirect = false;
	thread->insn.ends_longjmp = false;
	thread->insn.loads_sp = false;
	step_calls_follow(engine, thread, after);
	if (engine->profiler && !step_is_profiled(engine, thread))
		step_profile_span(engine, thread, &(struct cache_range){ event->pc, event->pc, 1 },
				  1);
}

static void on_event(struct cache_client *client, const struct cache_event *event)
{
	struct step_thread *thread = thread_of(client);
	struct step_engine *engine = thread->cached.engine;

	on_count(client, &event->before);
	thread->regs.pc = event->pc;
	thread->regs.sp = event->sp;
	thread->cached.event = event;
	engine->player = thread;
	if (event->returns)
		play_return(engine, thread, event);
	else
		step_passes_arrive(engine, thread);
	engine->player = NULL;
	thread->cached.event = NULL;
	thread->process->cached.quiet_ticks = 0;
}

/* On a busy machine, the clock on the wall would hide how close together the passes are. */
static uint64_t cpu_time_of(pid_t pid)
{
	struct timespec time = {};
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		clock_gettime(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* What a stop costs differs a hundredfold between machines. The cheapest made no copies. */
static void weigh_edge(const struct step_engine *engine, struct step_process *process)
{
	struct step_edge_costs *edges = &process->cached.edges;
	uint64_t now, cost;

	/* One stop can end a pass and begin others. */
	if (edges->nr_instructions == engine->nr_instructions)
		return;
	edges->nr_instructions = engine->nr_instructions;
	now = cpu_time_of(0);
	cost = now - edges->own_time;
	edges->own_time = now;
	edges->least = edges->count++ ? MIN(edges->least, cost) : cost;
	if (edges->count < EDGES_TO_JUDGE)
		return;

	now = cpu_time_of(process->pid);
	if (now - edges->program_time < LOGGING_SHARE * edges->least * edges->count &&
	    engine->logging != STEP_NEVER_LOGS)
		process->cached.logs = true;
	edges->program_time = now;
	edges->count = 0;
}

void step_cache_settle(struct step_thread *thread)
{
	if (!thread->cached.lane || cache_lane_is_occupied(thread->cached.lane) ||
	    thread->cached.event)
		return;
	cache_settle(thread->cached.lane);
	weigh_edge(thread->cached.engine, thread->process);
}

/* A log has no registers to record. For a profile, the copies must know when they are in a pass. */
static bool can_log(const struct pmk_plan *plan)
{
	bool measures_all = !plan->skip && plan->every <= 1 && !plan->passes;

	return !plan->run.annotations.nr_recorded &&
	       (!plan->profile || (plan->run.nr_regions == 1 && measures_all));
}

void step_cache_init(struct step_engine *engine)
{
	const struct pmk_run *run = &engine->plan->run;
	struct cache_options *options = &engine->cache_options;
	const char *size = getenv("PMK_CACHE_SIZE"), *logs = getenv("PMK_CACHE_LOGS");

	options->totals = BIT(PMK_STEP_INSTRUCTIONS) | BIT(CACHE_SYSCALLS);
	for (unsigned int i = 0; i < run->nr_events; i++)
		if (run->events[i].slot != PMK_NO_SLOT)
			options->totals |= BIT(run->events[i].slot);
	options->profiles = engine->plan->profile;
	engine->logging = !logs ? STEP_LOGS_IF_NEEDED : *logs == '1' ? STEP_LOGS : STEP_NEVER_LOGS;
	if (!can_log(engine->plan))
		engine->logging = STEP_NEVER_LOGS;
	options->code_size = size ? strtoull(size, NULL, 10) : 0;

	step_for_each_region(region, engine) {
		options->watches_stack |= engine->plan->regions[region].kind == PMK_REGION_FUNCTION;
		/* A copy has no breakpoint at a return address. */
		engine->regions[region].always_step = true;
	}
	/* Where a call pushes nothing, their number shows whether a function has had a frame. */
	if (options->watches_stack && !STEP_CALL_PUSHES)
		options->totals |= BIT(PMK_STEP_CALLS);
	engine->uses_cache = true;
}

static bool has_writable_point(const struct step_engine *engine, const struct step_process *process)
{
	step_for_each_region(region, engine)
		step_for_each_edge(edge)
			for (unsigned int i = 0; i < process->places[region][edge].count; i++)
				if (process->places[region][edge].copies[i].state == STEP_WRITABLE)
					return true;
	return false;
}

static void update_points(struct step_engine *engine, struct step_process *process)
{
	struct cache_point points[MAX_POINTS];
	size_t count = 0;

	step_for_each_region(region, engine) {
		bool is_function = engine->plan->regions[region].kind == PMK_REGION_FUNCTION;

		step_for_each_edge(edge) {
			const struct pmk_point *point = step_point(engine, region, edge);
			const struct step_places *places = &process->places[region][edge];

			for (unsigned int i = 0; point && i < places->count; i++) {
				const struct step_place *place = &places->copies[i];

				if (place->address && point->access == PMK_ACCESS_EXECUTE)
					points[count++] = (struct cache_point){
						place->address, is_function, edge == STEP_START
					};
			}
		}
	}
	if (cache_space_set_points(process->cached.space, points, count))
		engine->failed = true;
}

/* Nothing tells of a write to the program's code by a process that is not followed. */
static void look_for_old_code(struct step_thread *thread)
{
	struct step_engine *engine = thread->cached.engine;

	cache_lane_check(thread->cached.lane);
	if (cache_space_ran_old_code(thread->process->cached.space))
		step_for_each_region(region, engine)
			step_lose_once(engine, thread->process, PMK_LOSS_REWRITTEN, region);
}

void step_cache_end_thread(struct step_thread *thread)
{
	if (thread->cached.lane)
		cache_lane_give_back(thread->cached.lane);
	if (thread->motion == STEP_CACHED)
		thread->motion = STEP_RUNNING;
	thread->cached.lane = NULL;
}

void step_cache_part(struct step_thread *thread)
{
	if (!thread->cached.lane)
		return;
	cache_drain(thread->cached.lane);
	look_for_old_code(thread);
}

void step_cache_end_process(struct step_process *process)
{
	cache_space_put(process->cached.space);
	process->cached = (struct step_cached_process){};
}

int step_cache_begin_process(struct step_engine *engine, struct step_thread *thread,
			     const struct step_process *housemate)
{
	struct step_process *process = thread->process;

	if (!engine->uses_cache)
		return 0;
	step_cache_end_process(process);
	if (housemate && housemate->cached.space)
		process->cached.space = cache_space_get(housemate->cached.space);
	else
		process->cached.space = cache_space_new(&engine->cache_options);
	if (!process->cached.space)
		return -1;
	process->cached.logs = engine->logging == STEP_LOGS;
	process->cached.edges.program_time = cpu_time_of(process->pid);
	update_points(engine, process);
	return 0;
}

static struct cache_syscall syscall_of(const struct step_thread *thread, int64_t result)
{
	struct cache_syscall call = {
		.number = thread->syscall,
		.result = result,
		.is_foreign = thread->syscall_is_foreign,
	};

	memcpy(call.args, thread->syscall_args, sizeof(call.args));
	return call;
}

static bool is_exec(long syscall)
{
	return syscall == SYS_execve || syscall == SYS_execveat;
}

void step_cache_enter_syscall(struct step_thread *thread)
{
	struct cache_syscall call = syscall_of(thread, 0);

	if (is_exec(call.number))
		step_cache_part(thread);
	if (thread->process->cached.space)
		cache_before_syscall(thread->process->cached.space, thread->tid, &call);
}

void step_cache_leave_syscall(struct step_engine *engine, struct step_thread *thread,
			      int64_t result)
{
	struct cache_syscall call = syscall_of(thread, result);
	const struct step_process *process;
	struct cache_file file;

	if (cache_syscall_opened(thread->tid, &call, &file)) {
		if (file.is_memory)
			step_places_distrust(engine);
		LIST_FOREACH(process, &engine->processes, link)
			if (process->cached.space)
				cache_space_note_writer(process->cached.space, &file);
	}
	if (!thread->process->cached.space)
		return;
	cache_after_syscall(thread->process->cached.space, thread->tid, &call);
	update_points(engine, thread->process);
}

static const char *explain_refusal(int error)
{
	switch (error) {
	case EPERM:
		return "it has a seccomp filter of its own, or may not map code";
	case ENOMEM:
		return "its address space is limited; raise 'ulimit -v'";
	case EFBIG:
		return "the size of files is limited; raise 'ulimit -f'";
	case EOPNOTSUPP:
		return "it uses a shadow stack";
	default:
		return strerror(error);
	}
}

static bool take_lane(struct step_engine *engine, struct step_thread *thread)
{
	struct step_cached *cached = &thread->cached;

	if (cached->lane && !cache_lane_is_usable(cached->lane)) {
		step_cache_part(thread);
		step_cache_end_thread(thread);
	}
	if (cached->lane || cached->is_refused)
		return cached->lane;

	cached->engine = engine;
	cached->last_look = pmk_now();
	cached->client = (struct cache_client){ on_count, on_event, on_range, on_edge };
	cached->lane = cache_lane_take(thread->process->cached.space, thread->tid, &cached->client);
	cached->is_refused = !cached->lane;
	if (cached->is_refused && errno != ESRCH && !engine->was_refused) {
		engine->was_refused = true;
		step_warn(
			engine,
			"thread %d cannot have a code cache (%s), so it is single-stepped: as exact, but far slower",
			thread->tid, explain_refusal(errno));
	}
	return cached->lane;
}

/* Playing back must need nothing of the thread but what the log holds. */
static bool may_log(const struct step_engine *engine, struct step_thread *thread)
{
	const struct step_process *process = thread->process;

	return !process->is_go && !process->nr_away && !has_writable_point(engine, process) &&
	       step_is_on_own_stack(thread, thread->regs.sp);
}

int step_cache_enter(struct step_engine *engine, struct step_thread *thread)
{
	struct step_process *process = thread->process;
	const struct step_frame *frame;
	uint64_t ceiling;

	if (!engine->uses_cache || thread->must_step || thread->arrived || thread->past_access ||
	    thread->loaded_sp || thread->regs.restarts || process->in_rseq == thread)
		return 0;
	frame = step_calls_innermost(engine, thread);
	ceiling = MIN(frame ? step_frame_ceiling(frame) : UINT64_MAX, CACHE_NO_CEILING) -
		  STEP_CALL_PUSHES;
	if (thread->regs.sp > ceiling || !take_lane(engine, thread))
		return 0;
	cache_set_logging(thread->cached.lane, process->cached.logs);
	return cache_enter(
		thread->cached.lane, &thread->regs, ceiling, frame ? frame->return_address : 0,
		process->cached.logs && may_log(engine, thread), step_is_profiled(engine, thread));
}

int step_cache_stopped(struct step_thread *thread, bool trapped)
{
	struct step_regs regs;
	int stop;

	thread->cached.cpu = -1;
	stop = cache_stopped(thread->cached.lane, trapped, &regs);
	if (stop < 0 || stop == CACHE_GOES_ON)
		return stop;
	thread->motion = STEP_RUNNING;
	thread->regs = regs;
	return stop;
}

void step_cache_unmap(struct step_thread *thread)
{
	if (thread->process->cached.space)
		cache_space_unmap_lanes(thread->process->cached.space, thread->tid);
}

/* A look is not cheap, so the threads take turns. One in an exec may be another program. */
static void look_at_one_thread(struct step_engine *engine)
{
	struct step_thread *thread, *chosen = NULL;

	LIST_FOREACH(thread, &engine->threads, link)
		if (thread->cached.lane && !is_exec(thread->syscall) &&
		    (!chosen || thread->cached.last_look < chosen->cached.last_look))
			chosen = thread;
	if (chosen && pmk_now() - chosen->cached.last_look > NS_BETWEEN_LOOKS) {
		chosen->cached.last_look = pmk_now();
		look_for_old_code(chosen);
	}
}

void step_cache_tick(struct step_engine *engine)
{
	struct step_process *process;
	struct step_thread *thread;

	LIST_FOREACH(thread, &engine->threads, link) {
		thread->cached.cpu = -1;
		if (thread->motion == STEP_CACHED)
			cache_poll(thread->cached.lane);
	}
	look_at_one_thread(engine);
	LIST_FOREACH(process, &engine->processes, link)
		if (process->cached.logs && ++process->cached.quiet_ticks > QUIET_TICKS) {
			process->cached.logs = engine->logging == STEP_LOGS;
			process->cached.quiet_ticks = 0;
		}
}

uint64_t step_cache_unsettled(const struct step_engine *engine)
{
	const struct step_thread *thread;
	uint64_t sum = 0;

	LIST_FOREACH(thread, &engine->threads, link)
		if (thread->cached.lane)
			sum += cache_unsettled_instructions(thread->cached.lane);
	return sum;
}
