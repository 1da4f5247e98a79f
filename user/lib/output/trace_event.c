// SPDX-License-Identifier: GPL-2.0-only
/* Chrome's trace event format, which Perfetto opens. */
#include "error.h"
#include "output/lines.h"
#include "output/outliers.h"

struct timeline {
	struct pmk_sink sink;
	bool started;
	struct pmk_summary summary; /* for its names alone */
	struct pmk_outliers outliers;
	struct pmk_writer writer;
};

static void put_microseconds(struct pmk_writer *writer, const char *key, uint64_t ns)
{
	pmk_json_u64(writer, key, ns / 1000);
	pmk_put_format(writer, ".%03u", (unsigned int)(ns % 1000));
}

static void start(struct timeline *timeline)
{
	if (!timeline->started)
		pmk_put(&timeline->writer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	timeline->started = true;
}

static void open_event(struct timeline *timeline, const char *phase, const char *name,
		       const struct pmk_record *header, uint64_t ns_before_end)
{
	struct pmk_writer *writer = &timeline->writer;

	start(timeline);
	pmk_json_key(writer, NULL);
	pmk_put_newline(writer);
	writer->first = true;
	pmk_json_open(writer, NULL, '{');
	pmk_json_text(writer, "ph", phase);
	pmk_json_text(writer, "name", name);
	pmk_json_u64(writer, "pid", header->pid);
	pmk_json_u64(writer, "tid", header->tid);
	put_microseconds(writer, "ts", header->time - MIN(header->time, ns_before_end));
}

static int timeline_begin(struct pmk_sink *sink, const struct pmk_run *run)
{
	struct timeline *timeline = (struct timeline *)sink;

	return timeline->summary.sink.begin(&timeline->summary.sink, run) ?:
		       timeline->outliers.sink.begin(&timeline->outliers.sink, run);
}

static int timeline_record(struct pmk_sink *sink, const struct pmk_record *record)
{
	const struct pmk_pass_record *pass = (const struct pmk_pass_record *)record;
	struct timeline *timeline = (struct timeline *)sink;
	struct pmk_writer *writer = &timeline->writer;

	if (record->type == PMK_RECORD_LOST) {
		open_event(timeline, "i", "records lost", record, 0);
		pmk_json_text(writer, "s", "g");
		pmk_json_close(writer, '}');
	} else if (record->type == PMK_RECORD_PASS) {
		uint64_t ns = pass->ns == PMK_NS_UNKNOWN ? 0 : pass->ns;

		open_event(timeline, "X", timeline->summary.run->region_names[pass->region], record,
			   ns);
		put_microseconds(writer, "dur", ns);
		pmk_json_key(writer, "args");
		pmk_json_pass(writer, &timeline->summary, pass);
		pmk_json_close(writer, '}');
	}
	return pmk_writer_check(writer) ?:
		       timeline->outliers.sink.record(&timeline->outliers.sink, record);
}

static int timeline_end(struct pmk_sink *sink, const struct pmk_outcome *outcome)
{
	start((struct timeline *)sink);
	return 0;
}

/* When a cause struck within its pass is not known, so the mark is in the middle. */
static void mark_slow_passes(struct timeline *timeline, const struct pmk_region_outliers *region)
{
	for (size_t i = 0; i < region->nr_slowest; i++) {
		const struct pmk_slow_pass *slow = region->slowest[i];
		char name[PMK_CAUSE_LABEL_SIZE + sizeof("slow: ")];

		snprintf(name, sizeof(name), "slow: %s", pmk_cause_label(&slow->blamed));
		open_event(timeline, "i", name, &slow->header, slow->ns / 2);
		pmk_json_text(&timeline->writer, "s", "t");
		pmk_json_close(&timeline->writer, '}');
	}
}

static int timeline_close(struct pmk_sink *sink)
{
	struct timeline *timeline = (struct timeline *)sink;
	int ret = pmk_outliers_finish(&timeline->outliers);

	if (!ret && timeline->started) {
		for (unsigned int i = 0; i < timeline->outliers.run.nr_regions; i++)
			mark_slow_passes(timeline, &timeline->outliers.regions[i]);
		pmk_put(&timeline->writer, "\n]}\n");
		ret = pmk_writer_flush(&timeline->writer);
	}
	pmk_summary_release(&timeline->summary);
	pmk_outliers_release(&timeline->outliers);
	free(timeline);
	return ret;
}

struct pmk_sink *pmk_trace_event_new(FILE *file)
{
	struct timeline *timeline = calloc(1, sizeof(*timeline));

	if (!timeline) {
		pmk_fail("out of memory");
		return NULL;
	}
	timeline->sink = (struct pmk_sink){
		.begin = timeline_begin,
		.record = timeline_record,
		.end = timeline_end,
		.close = timeline_close,
	};
	pmk_summary_init(&timeline->summary, PMK_BY_PASS);
	pmk_outliers_init(&timeline->outliers);
	pmk_writer_init(&timeline->writer, file);
	return &timeline->sink;
}
