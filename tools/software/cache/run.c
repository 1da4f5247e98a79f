// SPDX-License-Identifier: GPL-2.0-only
/* Takes a thread into its lane and out again, and reports what it did there. */
#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "base/clock.h"
#include "software/cache/cpu.h"
#include "base/util.h"

/* Where in the lane a thread has stopped. */
struct position {
	struct cache_segment *segment; /* NULL at a stub */
	struct cache_mark mark;
	struct cache_block *lacking; /* the block whose stub or dead copy it is at */
	uint64_t pc; /* the program's */
};

/* Segments and marks are in the order of their code. */
static struct cache_segment *find_segment(const struct cache_lane *lane, uint32_t code)
{
	uint32_t low = 1, high = lane->nr_segments;

	/* The misses come first, and are by far the most asked for. */
	if (code <= lane->misses[CACHE_EDGES])
		high = 1 + ARRAY_SIZE(lane->misses);
	while (high - low > 1) {
		uint32_t middle = (low + high) / 2;

		if (lane->segments[middle].code <= code)
			low = middle;
		else
			high = middle;
	}
	return &lane->segments[low];
}

/* Moves @mark past the first of its verbatim instructions. */
static void pass_verbatim(struct cache_lane *lane, const struct cache_segment *segment,
			  struct cache_mark *mark)
{
	struct cache_insn insn = { .length = STEP_ALIGNMENT };

	if (STEP_MAX_LENGTH > STEP_ALIGNMENT)
		cache_cpu_decode(lane, &insn, segment->pc + mark->offset,
				 cache_pointer(lane, segment->code + mark->code), STEP_MAX_LENGTH);
	mark->code += insn.length;
	mark->offset += insn.length;
	mark->done++;
	mark->nr_verbatim--;
}

static struct cache_mark find_mark(struct cache_lane *lane, const struct cache_segment *segment,
				   uint32_t code)
{
	bool is_last = segment == &lane->segments[cache_segment_now(lane)];
	uint32_t at = segment->first_mark, end = is_last ? lane->nr_marks : segment[1].first_mark;
	struct cache_mark mark;

	code -= segment->code;
	while (at + 1 < end && lane->marks[at + 1].code <= code)
		at++;
	for (mark = lane->marks[at]; mark.nr_verbatim && mark.code < code;)
		pass_verbatim(lane, segment, &mark);
	return mark;
}

static bool locate(struct cache_lane *lane, uint64_t address, struct position *where)
{
	uint64_t offset = address - lane->address;
	uint64_t stub = (offset - offsetof(struct cache_memory, stubs)) / CACHE_STUB_SIZE;

	*where = (struct position){};
	if (stub && stub < lane->nr_blocks && !(offset % CACHE_STUB_SIZE)) {
		where->lacking = &lane->blocks[stub];
		where->pc = where->lacking->pc;
		return true;
	}
	if (offset < offsetof(struct cache_memory, code) || offset >= cache_offset(lane, lane->out))
		return false;

	where->segment = find_segment(lane, offset);
	where->mark = find_mark(lane, where->segment, offset);
	if (where->mark.place == CACHE_IN_SEGMENT)
		where->pc = where->segment->pc + where->mark.offset;
	else if (where->mark.place == CACHE_AT_BRANCH_TARGET)
		where->pc = where->segment->target;
	else
		where->pc = lane->memory->target;

	if (where->segment->block && offset == where->segment->code) {
		struct cache_block *block = &lane->blocks[where->segment->block];

		if (block->pc == where->segment->pc && block->code != offset)
			where->lacking = block;
	}
	return true;
}

static void report_range(struct cache_lane *lane, const struct cache_segment *segment,
			 uint64_t count)
{
	struct cache_range range = {
		.start = segment->pc,
		.last = segment->pc + segment->last,
		.nr_instructions = segment->nr_insns,
	};

	lane->client->range(lane->client, &range, count);
}

/* The instructions before the last one that was done are all plain. */
static void report_part(struct cache_lane *lane, const struct cache_segment *segment,
			const struct cache_mark *mark)
{
	const struct cache_mark *next = &lane->marks[segment->first_mark];
	struct cache_segment part = *segment;
	struct cache_mark before = *next;

	while (before.done < mark->done - 1) {
		if (before.nr_verbatim)
			pass_verbatim(lane, segment, &before);
		else
			before = *++next;
	}
	part.last = before.offset;
	part.nr_insns = mark->done;
	report_range(lane, &part, 1);
}

static uint64_t amount_of(const struct cache_lane *lane, const struct cache_addition *addition)
{
	return addition->amount == CACHE_BY_WEIGHT ? lane->memory->weight :
						     (uint64_t)addition->amount;
}

/* Makes the counters true for a thread that leaves a segment before its end. */
static void correct_counts(struct cache_lane *lane, struct cache_segment *segment,
			   const struct cache_mark *mark)
{
	struct cache_addition additions[CACHE_MAX_ADDITIONS];
	unsigned int count = cache_list_additions(lane, segment, additions);

	if (mark->done == segment->nr_insns) {
		for (unsigned int i = mark->counted; i < count; i++)
			*additions[i].counter += amount_of(lane, &additions[i]);
		return;
	}

	for (unsigned int i = 0; i < MIN(mark->counted, count); i++)
		*additions[i].counter -= amount_of(lane, &additions[i]);
	cache_add_runs(&lane->memory->totals, segment, mark->done, 1);
	if (!lane->memory->weight || !lane->options.profiles)
		return;
	if (mark->done)
		report_part(lane, segment, mark);
	if (segment->falls_in)
		segment[-1].nr_fell_out++;
}

static void report_edge(struct cache_lane *lane, const struct cache_segment *site, uint64_t to,
			uint64_t count)
{
	if (count)
		lane->client->edge(lane->client, site->pc + site->last, to, count);
}

static void report_profile(struct cache_lane *lane, struct cache_segment *segment,
			   const uint64_t *count)
{
	if (segment->nr_insns)
		report_range(lane, segment, *count);
	if (segment->kind == STEP_CONDITIONAL)
		report_edge(lane, segment, segment->target,
			    *count - count[1] - segment->nr_fell_out);
	else if ((segment->kind == STEP_JUMP || segment->kind == STEP_CALL) &&
		 !segment->is_indirect)
		report_edge(lane, segment, segment->target, *count);
	segment->nr_fell_out = 0;
}

static void report_new_edges(struct cache_lane *lane)
{
	uint64_t room = __atomic_load_n(&lane->memory->edge_room, __ATOMIC_ACQUIRE);

	for (; lane->edges_read > room; lane->edges_read -= sizeof(struct cache_new_edge)) {
		const struct cache_new_edge *edge =
			&lane->memory->new_edges[lane->edges_read / sizeof(*edge) - 1];

		report_edge(lane, &lane->segments[edge->site], edge->target, edge->weight);
	}
}

/* Gives each new edge an entry, with a counter of its own. The thread is stopped. */
static void learn_new_edges(struct cache_lane *lane)
{
	struct cache_memory *memory = lane->memory;
	const struct cache_new_edge *end = memory->new_edges + CACHE_MAX_NEW_EDGES;

	report_new_edges(lane);
	for (const struct cache_new_edge *edge =
		     memory->new_edges + memory->edge_room / sizeof(*edge);
	     edge < end; edge++) {
		const struct cache_new_edge *same = edge + 1;

		while (same < end && (same->site != edge->site || same->target != edge->target))
			same++;
		if (same == end && !cache_is_full(lane))
			cache_add_edge_entry(lane, edge);
	}
	memory->edge_room = sizeof(memory->new_edges);
	lane->edges_read = memory->edge_room;
}

void cache_gather(struct cache_lane *lane, uint64_t start, uint64_t end)
{
	uint64_t *counters = lane->memory->counters;
	struct cache_totals totals = lane->memory->totals;

	report_new_edges(lane);
	for (uint32_t i = 1; i < lane->nr_segments; i++) {
		struct cache_segment *segment = &lane->segments[i];

		if (!counters[i] || segment->pc < start || segment->pc >= end)
			continue;
		if (!lane->logs)
			cache_add_runs(&totals, segment, segment->nr_insns, counters[i]);
		if (lane->options.profiles && (lane->logs || lane->memory->weight))
			report_profile(lane, segment, &counters[i]);
		counters[i] = 0;
	}
	if (!lane->logs)
		lane->memory->totals = totals;
}

/* Gives what @now has that has not been reported. */
static void take_totals(struct cache_lane *lane, const struct cache_totals *restrict now,
			struct cache_totals *restrict new)
{
	for (unsigned int i = 0; i < CACHE_NR_TOTALS; i++) {
		new->of[i] = (now->of[i] - lane->reported.of[i]) & lane->wanted.of[i];
		lane->reported.of[i] = now->of[i];
	}
}

/* A return is the last thing that its pass counts, and so is reported before its copy counts it. */
static void take_return(struct cache_lane *lane, struct cache_totals *new)
{
	static const enum pmk_step_slot slots[] = { PMK_STEP_INSTRUCTIONS, PMK_STEP_BRANCHES,
						    PMK_STEP_RETURNS, PMK_STEP_TAKEN_BRANCHES };

	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		new->of[slots[i]] += lane->wanted.of[slots[i]] & 1;
		lane->reported.of[slots[i]]++;
	}
}

static void read_clocks(struct cache_lane *lane)
{
	lane->clock_ns = pmk_now();
	lane->clock_ticks = cache_cpu_ticks();
}

/* An entry stands once its instruction has run. Until then a signal can come first. */
static bool stands(const struct cache_lane *lane, const struct cache_log_entry *entry,
		   bool is_running)
{
	uint64_t total = __atomic_load_n(&lane->memory->totals.of[PMK_STEP_INSTRUCTIONS],
					 __ATOMIC_RELAXED);
	uint64_t counted_early = is_running ? lane->segments[entry->segment].nr_insns : 0;

	return total > entry->totals.of[PMK_STEP_INSTRUCTIONS] + counted_early;
}

static void read_log(struct cache_lane *lane, bool is_running)
{
	uint64_t room = __atomic_load_n(&lane->memory->log_room, __ATOMIC_ACQUIRE);
	uint64_t ticks = lane->clock_ticks, ns = lane->clock_ns;
	double rate;

	if (room == lane->log_read)
		return;
	rate = (double)(pmk_now() - ns) / (double)MAX(cache_cpu_ticks() - ticks, 1);

	for (; lane->log_read > room; lane->log_read -= sizeof(struct cache_log_entry)) {
		const struct cache_log_entry *entry =
			&lane->memory->log[lane->log_read / sizeof(*entry) - 1];
		int64_t elapsed = (int64_t)(entry->ticks - ticks);
		struct cache_event event;

		if (!stands(lane, entry, is_running))
			break;
		event.returns = entry->returns;
		event.pc = lane->segments[entry->segment].pc;
		event.sp = entry->sp;
		event.return_address = entry->return_address;
		event.time = ns + (int64_t)((double)MAX(elapsed, 0) * rate);
		take_totals(lane, &entry->totals, &event.before);
		if (entry->returns)
			take_return(lane, &event.before);
		lane->client->event(lane->client, &event);
	}
}

void cache_poll(struct cache_lane *lane)
{
	read_log(lane, true);
}

void cache_settle(struct cache_lane *lane)
{
	struct cache_totals totals;

	if (!lane->has_run)
		return;
	lane->has_run = false;
	read_log(lane, false);
	if (!lane->logs)
		cache_gather(lane, 0, UINT64_MAX);
	take_totals(lane, &lane->memory->totals, &totals);
	lane->client->count(lane->client, &totals);
}

void cache_drain(struct cache_lane *lane)
{
	cache_settle(lane);
	if (lane->logs && lane->options.profiles)
		cache_gather(lane, 0, UINT64_MAX);
}

uint64_t cache_unsettled_instructions(const struct cache_lane *lane)
{
	uint64_t sum = lane->memory->totals.of[PMK_STEP_INSTRUCTIONS] -
		       lane->reported.of[PMK_STEP_INSTRUCTIONS];

	for (uint32_t i = 1; !lane->logs && i < lane->nr_segments; i++)
		sum += lane->memory->counters[i] * lane->segments[i].nr_insns;
	return sum;
}

/* The pages go too, and with them the means to tell that one has changed. */
static void start_again(struct cache_lane *lane, bool logs)
{
	cache_drain(lane);
	cache_lane_check(lane);
	lane->logs = logs;
	cache_start_afresh(lane);
}

void cache_set_logging(struct cache_lane *lane, bool logs)
{
	if (logs != lane->logs)
		start_again(lane, logs);
}

static int move_to(struct cache_lane *lane, struct step_regs *regs, uint64_t pc,
		   const struct cache_mark *mark)
{
	cache_cpu_restore(regs, pc, mark, lane->memory);
	return step_cpu_write(lane->tid, regs);
}

int cache_enter(struct cache_lane *lane, const struct step_regs *regs, uint64_t ceiling,
		uint64_t return_address, bool may_log, bool is_profiled)
{
	struct step_regs inside = *regs;
	struct cache_block *block;

	if (!cache_cpu_can_enter(regs))
		return 0;
	if (cache_is_full(lane))
		start_again(lane, lane->logs);
	block = cache_reach(lane, regs->pc, false);
	if (!block) {
		errno = ENOMEM;
		return -1;
	}
	if (block->is_stepped) {
		/* Only what is stable is sure to need a step the next time too. */
		if (!block->is_stable)
			cache_kill_block(lane, block);
		return 0;
	}

	lane->memory->not_ceiling = ~ceiling;
	lane->memory->return_address = return_address;
	lane->memory->weight = is_profiled;
	lane->memory->depth = 0;
	lane->memory->log_room = may_log ? sizeof(lane->memory->log) : 0;
	lane->log_read = lane->memory->log_room;
	lane->may_log = may_log;
	lane->has_run = true;
	if (lane->logs)
		read_clocks(lane);
	lane->is_occupied = !move_to(lane, &inside, lane->address + block->code, NULL);
	return lane->is_occupied ? 1 : -1;
}

static int leave(struct cache_lane *lane, const struct position *where, struct step_regs *regs,
		 enum cache_stop stop)
{
	lane->is_occupied = false;
	read_log(lane, false);
	lane->log_read = lane->memory->log_room;
	return move_to(lane, regs, where->pc, &where->mark) ?: (int)stop;
}

/* Makes the copy that a thread lacks, and points it there. */
static int supply(struct cache_lane *lane, const struct position *where, struct step_regs *regs)
{
	bool is_miss = where->mark.exit == CACHE_EXIT_MISS;
	struct cache_block *block;

	if (cache_is_full(lane) || lane->is_condemned)
		return leave(lane, where, regs, CACHE_PAUSED);
	block = cache_reach(lane, where->pc, is_miss);
	if (!block)
		return leave(lane, where, regs, CACHE_PAUSED);
	if (block->is_stepped)
		return leave(lane, where, regs, CACHE_PAUSED);
	return move_to(lane, regs, lane->address + block->code, &where->mark) ?: CACHE_GOES_ON;
}

/* The first time that a function leaves by this return, its copy learns to log. */
static bool learn_return(struct cache_lane *lane, const struct position *where)
{
	struct cache_block *owner = &lane->blocks[where->segment->block], *block;

	if (!lane->logs || !lane->memory->depth || cache_is_full(lane))
		return false;
	block = cache_reach(lane, where->pc, false);
	if (!block || (block == owner && block->logs_return))
		return false;
	/* Several copies may end in it, and each learns for itself. */
	cache_kill_block(lane, owner);
	if (!block->logs_return)
		cache_kill_block(lane, block);
	block->logs_return = true;
	return true;
}

static int handle_exit(struct cache_lane *lane, const struct position *where,
		       struct step_regs *regs)
{
	struct cache_block *owner = where->segment ? &lane->blocks[where->segment->block] : NULL;

	if (where->lacking)
		return supply(lane, where, regs);
	switch (where->mark.exit) {
	case CACHE_EXIT_STALE:
		cache_kill_block(lane, owner);
		return supply(lane, where, regs);
	case CACHE_EXIT_MISS:
		return supply(lane, where, regs);
	case CACHE_EXIT_LOG_FULL:
		return leave(lane, where, regs, lane->may_log ? CACHE_PAUSED : CACHE_MUST_STEP);
	case CACHE_EXIT_CEILING:
		if (learn_return(lane, where))
			return leave(lane, where, regs, CACHE_PAUSED);
		return leave(lane, where, regs, CACHE_MUST_STEP);
	default:
		return leave(lane, where, regs, owner->is_stepped ? CACHE_PAUSED : CACHE_MUST_STEP);
	}
}

/* Puts the thread back before the indirect branch whose target it is looking up. */
static void back_up(struct cache_lane *lane, struct position *where)
{
	struct cache_segment *site = &lane->segments[lane->memory->site];

	if (lane->options.profiles && site->kind != STEP_RETURN && !where->mark.owes_edge)
		lane->memory->edge_room += sizeof(struct cache_new_edge);
	*where = (struct position){
		.segment = site,
		.pc = site->pc + site->last,
		.mark = {
			.saved = where->mark.saved,
			.offset = site->last,
			.done = site->nr_insns - 1,
			.counted = UINT8_MAX,
			.exit = CACHE_EXIT_STEP,
		},
	};
}

int cache_stopped(struct cache_lane *lane, bool trapped, struct step_regs *regs)
{
	struct position where;
	bool is_exit;
	int stop;

	if (step_cpu_read(lane->tid, regs, false))
		return -1;
	/* Another signal can swallow the trap's, so this is asked at every stop. */
	is_exit = locate(lane, cache_cpu_raw_pc(regs) - CACHE_TRAP_ADVANCES, &where) &&
		  (where.lacking || where.mark.exit);
	if (!is_exit && !locate(lane, cache_cpu_raw_pc(regs), &where)) {
		errno = EFAULT;
		return -1;
	}

	if (where.mark.place == CACHE_AT_LOOKUP_TARGET && cache_cpu_undo_branch(lane, regs))
		back_up(lane, &where);
	if (where.segment && where.segment->block)
		correct_counts(lane, where.segment, &where.mark);
	if (where.mark.owes_edge && lane->memory->weight)
		report_edge(lane, &lane->segments[lane->memory->site], where.pc, 1);
	if (is_exit && trapped)
		stop = handle_exit(lane, &where, regs);
	else
		stop = leave(lane, &where, regs,
			     where.mark.read_early ? CACHE_FOREIGN_EARLY : CACHE_FOREIGN);
	/* Last, since the target that the thread has stopped for has a block only now. */
	learn_new_edges(lane);
	return stop;
}
