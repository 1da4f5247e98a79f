// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "sample/skew.h"
#include "run/batch.h"
#include "run/correct.h"
#include "base/error.h"
#include "event/spec.h"
#include "sample/hotspots.h"
#include "base/table.h"
#include "base/writer.h"
#include "elf/symbolize.h"
#include "base/tree.h"

#define MAX_PRINTED_ROWS 25
#define RECENT_SPOTS 1024

/* Of corrected values. */
struct sums {
	uint64_t samples;
	uint32_t unmeasured; /* a bit for each event that some sample lacked */
	uint64_t values[PMK_MAX_EVENTS];
};

struct spot {
	const char *function;
	const char *path;
	struct sums sums;
};

struct hotspots {
	struct pmk_sink sink;
	FILE *file;
	enum pmk_format format;
	bool replayed;
	struct pmk_run run;
	bool ended;

	struct pmk_symbolizer *symbolizer;
	struct pmk_tree spots;
	struct spot remainder;
	struct recent {
		uint64_t ip;
		uint64_t epoch;
		struct spot *spot;
	} recent[RECENT_SPOTS];
	uint64_t epoch; /* a new one begins when addresses may mean something else */
	uint64_t context; /* the process and mode that it is of */
	uint64_t samples;

	uint64_t sampled[PMK_MAX_SLOTS], counted[PMK_MAX_SLOTS]; /* raw */
	bool has_twins;
	unsigned int twin_of[PMK_MAX_EVENTS]; /* the first event that is the same */
	struct pmk_skew skews[PMK_MAX_EVENTS];
};

static bool are_twins(const char *first, const char *second, const struct pmk_cpu *cpu)
{
	size_t length = strcspn(second, "#");
	struct pmk_event a, b;

	if (!strncmp(first, second, length) && !first[length])
		return true;
	return !pmk_event_parse(&a, first, cpu, true) && !pmk_event_parse(&b, second, cpu, true) &&
	       pmk_events_equal(&a, &b);
}

static int hotspots_begin(struct pmk_sink *sink, const struct pmk_run *run)
{
	struct hotspots *hotspots = (struct hotspots *)sink;
	struct pmk_cpu cpu;

	if (hotspots->run.nr_events)
		return pmk_fail("a profile covers one run; give each by itself");

	/* Names from another machine are twins only if they are spelled alike. */
	pmk_cpu_detect(&cpu, NULL);
	if (strcmp(cpu.name, run->cpu ?: "") != 0)
		cpu.nr_types = 0;
	for (unsigned int i = 0; i < run->nr_events; i++) {
		unsigned int *twin = &hotspots->twin_of[i];

		while (*twin < i && !are_twins(run->events[*twin].name, run->events[i].name, &cpu))
			++*twin;
		hotspots->has_twins |= *twin < i;
	}
	return pmk_run_copy(&hotspots->run, run);
}

static struct spot *find_spot(struct hotspots *hotspots, const struct pmk_sample_record *sample)
{
	struct pmk_location location;
	struct spot *spot;

	if (sample->flags & PMK_SAMPLE_REMAINDER)
		return &hotspots->remainder;
	pmk_symbolize_sample(hotspots->symbolizer, sample, hotspots->replayed, &location);
	spot = pmk_tree_get(&hotspots->spots, (uintptr_t)location.function,
			    location.function ? 0 : (uintptr_t)location.path, NULL);
	if (spot) {
		spot->function = location.function ? location.function->label : NULL;
		spot->path = location.path;
	}
	return spot;
}

static void add_raw(uint64_t *sums, const __u64 *counts, unsigned int nr_counts)
{
	for (unsigned int slot = 0; slot < MIN(nr_counts, PMK_MAX_SLOTS); slot++)
		sums[slot] += counts[slot];
}

static int add_sample(struct hotspots *hotspots, const struct pmk_sample_record *sample)
{
	struct spot *spot = find_spot(hotspots, sample);
	bool overflow = spot != &hotspots->remainder;
	struct pmk_value values[PMK_MAX_EVENTS];

	if (!spot)
		return -1;
	pmk_correct_sample(&hotspots->run, sample, values);
	add_raw(hotspots->sampled, sample->counts, sample->nr_counts);
	hotspots->samples += overflow;
	spot->sums.samples += overflow;

	for (unsigned int i = 0; i < hotspots->run.nr_events; i++) {
		const struct pmk_value *twin = &values[hotspots->twin_of[i]];

		spot->sums.values[i] += values[i].value;
		spot->sums.unmeasured |= (uint32_t)!values[i].measured << i;
		if (overflow && twin != &values[i] && twin->measured && values[i].measured)
			pmk_skew_add(&hotspots->skews[i], twin->raw, values[i].raw);
	}
	return 0;
}

static int hotspots_record(struct pmk_sink *sink, const struct pmk_record *record)
{
	const struct pmk_pass_record *pass = (const struct pmk_pass_record *)record;
	struct hotspots *hotspots = (struct hotspots *)sink;

	if (record->type == PMK_RECORD_SAMPLE)
		return add_sample(hotspots, (const struct pmk_sample_record *)record);
	if (record->type == PMK_RECORD_PASS && !pass->region)
		add_raw(hotspots->counted, pass->counts, pass->nr_counts);
	hotspots->epoch += record->type != PMK_RECORD_PASS;
	return pmk_symbolizer_feed(hotspots->symbolizer, record);
}

static size_t offset_of_slot(size_t slot)
{
	return offsetof(struct pmk_sample_record, counts) + slot * sizeof(__u64);
}

static inline struct spot *recall_spot(struct hotspots *hotspots,
				       const struct pmk_sample_record *sample)
{
	struct recent *recent = &hotspots->recent[sample->ip % RECENT_SPOTS];

	if (recent->ip != sample->ip || recent->epoch != hotspots->epoch)
		*recent = (struct recent){ sample->ip, hotspots->epoch,
					   find_spot(hotspots, sample) };
	return recent->spot;
}

/* The samples of @batch have as many far branches, so each needs the same correction. */
static int add_alike(struct hotspots *hotspots, struct pmk_batch batch)
{
	const struct pmk_sample_record *sample = (const void *)batch.first;
	unsigned int nr_events = hotspots->run.nr_events, nr_counts = sample->nr_counts;
	struct pmk_value values[PMK_MAX_EVENTS];
	size_t size = sample->header.size;

	pmk_correct_sample(&hotspots->run, sample, values);
	for (unsigned int i = 0; i < nr_events; i++)
		if (!values[i].measured ||
		    pmk_batch_least(batch, offset_of_slot(hotspots->run.events[i].slot)) <
			    values[i].least)
			return pmk_sink_feed_singly(&hotspots->sink, batch);

	hotspots->samples += batch.count;
	for (unsigned int slot = 0; slot < MIN(nr_counts, PMK_MAX_SLOTS); slot++)
		hotspots->sampled[slot] += pmk_batch_sum(batch, offset_of_slot(slot));

	/* Sample after sample tends to fall in one function. */
	while (batch.count) {
		struct spot *spot = recall_spot(hotspots, sample);
		struct pmk_batch stretch = { batch.first, 0 };

		if (!spot)
			return -1;
		do
			sample = (const void *)((const char *)sample + size);
		while (++stretch.count < batch.count && recall_spot(hotspots, sample) == spot);

		spot->sums.samples += stretch.count;
		for (unsigned int i = 0; i < nr_events; i++)
			spot->sums.values[i] +=
				pmk_batch_sum(stretch,
					      offset_of_slot(hotspots->run.events[i].slot)) +
				stretch.count * (values[i].value - values[i].raw);
		batch = pmk_batch_after(batch, stretch.count);
	}
	return 0;
}

static int hotspots_batch(struct pmk_sink *sink, struct pmk_batch batch)
{
	const struct pmk_sample_record *first = (const void *)batch.first;
	struct hotspots *hotspots = (struct hotspots *)sink;
	uint64_t context = (uint64_t)first->header.pid << 32 | first->flags;
	unsigned int far_slot = hotspots->run.far_slot;

	if (batch.first->type != PMK_RECORD_SAMPLE || first->flags & PMK_SAMPLE_REMAINDER ||
	    hotspots->has_twins)
		return pmk_sink_feed_singly(sink, batch);
	hotspots->epoch += !hotspots->epoch || context != hotspots->context;
	hotspots->context = context;
	while (batch.count) {
		struct pmk_batch alike = batch;

		if (far_slot < first->nr_counts)
			alike.count = pmk_batch_repeats(batch, offset_of_slot(far_slot));
		if (add_alike(hotspots, alike))
			return -1;
		batch = pmk_batch_after(batch, alike.count);
	}
	return 0;
}

static int hotspots_end(struct pmk_sink *sink, const struct pmk_outcome *outcome __maybe_unused)
{
	((struct hotspots *)sink)->ended = true;
	return 0;
}

static void list_spot(void *item, void *context)
{
	struct spot **next = context;

	*(*next)++ = *(struct spot *)item;
}

static int compare_spots(const void *a, const void *b)
{
	const struct spot *left = a, *right = b;

	if (left->sums.samples != right->sums.samples)
		return left->sums.samples > right->sums.samples ? -1 : 1;
	return strcmp(left->function ?: "", right->function ?: "");
}

/* Folds the rows past the last printed one into it. Returns how many are left. */
static size_t fold_tail(struct spot *spots, size_t count)
{
	struct spot *last = &spots[MAX_PRINTED_ROWS - 1];

	if (count <= MAX_PRINTED_ROWS)
		return count;
	for (const struct spot *spot = last + 1; spot < spots + count; spot++) {
		last->sums.samples += spot->sums.samples;
		last->sums.unmeasured |= spot->sums.unmeasured;
		for (int i = 0; i < PMK_MAX_EVENTS; i++)
			last->sums.values[i] += spot->sums.values[i];
	}
	last->function = "(all others)";
	last->path = NULL;
	return MAX_PRINTED_ROWS;
}

static void add_row(struct pmk_table *table, const struct hotspots *hotspots,
		    const struct spot *spot)
{
	bool terminal = hotspots->format == PMK_FORMAT_TABLE;

	pmk_table_real(table, 100 * (double)spot->sums.samples / (double)hotspots->samples, 1);
	pmk_table_u64(table, spot->sums.samples);
	for (unsigned int i = 0; i < hotspots->run.nr_events; i++) {
		if (spot->sums.unmeasured & BIT(i))
			pmk_table_null(table);
		else
			pmk_table_u64(table, spot->sums.values[i]);
	}
	pmk_table_text(table, spot->path && terminal ? basename(spot->path) : spot->path);
	pmk_table_text(table, spot->function);
}

static int print_profile(const struct hotspots *hotspots)
{
	struct spot *spots __autofree = calloc(hotspots->spots.count + 1, sizeof(*spots));
	size_t count = hotspots->spots.count;
	struct spot *next = spots;
	struct pmk_table *table;

	if (!spots)
		return pmk_fail("out of memory");
	pmk_tree_for_each(&hotspots->spots, list_spot, &next);
	qsort(spots, count, sizeof(*spots), compare_spots);
	if (hotspots->format == PMK_FORMAT_TABLE)
		count = fold_tail(spots, count);

	table = pmk_table_new(hotspots->file, hotspots->format);
	if (!table)
		return -1;
	pmk_table_columns(table, "percent", "samples", NULL);
	for (unsigned int i = 0; i < hotspots->run.nr_events; i++)
		pmk_table_column(table, hotspots->run.events[i].name);
	pmk_table_columns(table, "file", "function", NULL);
	for (size_t i = 0; i < count; i++)
		add_row(table, hotspots, &spots[i]);
	add_row(table, hotspots, &hotspots->remainder);
	return pmk_table_close(table);
}

static void print_checks(const struct hotspots *hotspots)
{
	const struct pmk_run_event *events = hotspots->run.events;
	bool add_up = !memcmp(hotspots->sampled, hotspots->counted, sizeof(hotspots->counted));
	char text[PMK_MAX_SKEW_TEXT];

	pmk_print(hotspots->file, "\nThe samples and the remainder %s.\n",
		  add_up ? "add up to the totals" :
			   "do not add up to the totals: records were lost or left out");
	for (unsigned int i = 0; i < hotspots->run.nr_events; i++)
		if (hotspots->skews[i].samples)
			pmk_print(hotspots->file, "The twins %s and %s %s.\n",
				  events[hotspots->twin_of[i]].name, events[i].name,
				  pmk_skew_describe(&hotspots->skews[i], text));
}

static int report(const struct hotspots *hotspots)
{
	const struct pmk_run *run = &hotspots->run;

	if (hotspots->format != PMK_FORMAT_TABLE)
		return print_profile(hotspots);
	pmk_print(hotspots->file, "\n%s sample%s, one each %s %s%s\n",
		  pmk_count_text(hotspots->samples), hotspots->samples == 1 ? "" : "s",
		  pmk_count_text(run->sample_period), run->events[0].name,
		  hotspots->samples ? "" : "; lower -c to get some");
	if (hotspots->samples) {
		fputc('\n', hotspots->file);
		if (print_profile(hotspots))
			return -1;
		print_checks(hotspots);
	}
	return pmk_flush(hotspots->file);
}

static int hotspots_close(struct pmk_sink *sink)
{
	struct hotspots *hotspots = (struct hotspots *)sink;
	int ret = hotspots->ended && hotspots->run.nr_events ? report(hotspots) : 0;

	pmk_tree_release(&hotspots->spots);
	pmk_symbolizer_free(hotspots->symbolizer);
	pmk_run_release(&hotspots->run);
	free(hotspots);
	return ret;
}

struct pmk_sink *pmk_hotspots_new(FILE *file, const struct pmk_output_options *options)
{
	struct hotspots *hotspots = calloc(1, sizeof(*hotspots));

	if (hotspots)
		hotspots->symbolizer = pmk_symbolizer_new(NULL);
	if (!hotspots || !hotspots->symbolizer) {
		free(hotspots);
		pmk_fail("out of memory");
		return NULL;
	}
	hotspots->sink = (struct pmk_sink){
		.begin = hotspots_begin,
		.record = hotspots_record,
		.batch = hotspots_batch,
		.end = hotspots_end,
		.close = hotspots_close,
	};
	hotspots->file = file;
	hotspots->format = options->format;
	hotspots->replayed = options->replayed;
	hotspots->spots.item_size = sizeof(struct spot);
	hotspots->remainder.function = "(remainder)";
	return &hotspots->sink;
}
