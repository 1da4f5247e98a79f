// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "cli.h"
#include "correct.h"
#include "expect.h"
#include "parse.h"

#define MAX_EXPECTATIONS 64

struct expectation {
	const char *text;
	char *event;
	const char *region; /* NULL for all */
	uint64_t count;

	int index; /* of the event in this run, or -1 */
	unsigned int regions; /* a bit for each that it covers */
	uint64_t nr_checked;
	uint64_t nr_wrong;
	char first_wrong[512];
};

static struct expectation expectations[MAX_EXPECTATIONS];
static unsigned int nr_expectations;
static const struct pmk_run *current_run;
static bool incomplete;

int cli_parse_expect(const char *text, void *value __maybe_unused)
{
	struct expectation *expectation = &expectations[nr_expectations];
	const char *equals = strrchr(text, '=');
	char *at;

	if (nr_expectations == MAX_EXPECTATIONS)
		return pmk_fail("a run checks at most %d counts; give fewer", MAX_EXPECTATIONS);
	if (!equals || equals == text || *text == '@')
		return pmk_fail("'%s' is not EVENT=N; write one such as branches=1000", text);
	if (pmk_parse_number(equals + 1, &expectation->count))
		return -1;
	expectation->text = text;
	expectation->event = strndup(text, equals - text);
	if (!expectation->event)
		return pmk_fail("out of memory");
	at = strchr(expectation->event, '@');
	if (at) {
		*at = '\0';
		expectation->region = at + 1;
	}
	nr_expectations++;
	return 0;
}

static int expect_begin(struct pmk_sink *sink __maybe_unused, const struct pmk_run *run)
{
	current_run = run;
	for (struct expectation *e = expectations; e < expectations + nr_expectations; e++) {
		e->index = -1;
		for (unsigned int i = 0; i < run->nr_events; i++)
			if (!strcasecmp(run->events[i].name, e->event) && pmk_run_measures(run, i))
				e->index = (int)i;
		for (unsigned int i = 0; i < run->nr_regions; i++)
			if (!e->region || !strcmp(run->region_names[i], e->region))
				e->regions |= BIT(i);
	}
	return 0;
}

static void check_pass(struct expectation *expectation, const struct pmk_pass_record *pass,
		       const struct pmk_value *value)
{
	char count[24] = "nothing";

	expectation->nr_checked++;
	if ((value->measured && value->value == expectation->count) || expectation->nr_wrong++)
		return;
	if (value->measured)
		snprintf(count, sizeof(count), "%" PRIu64, value->value);
	snprintf(expectation->first_wrong, sizeof(expectation->first_wrong),
		 "pass %llu of '%s' counted %s (%s%s)", pass->index,
		 current_run->region_names[pass->region], count,
		 value->why ? "not exact: " : "exact", value->why ?: "");
}

static int expect_record(struct pmk_sink *sink __maybe_unused, const struct pmk_record *record)
{
	const struct pmk_pass_record *pass = (const void *)record;
	struct pmk_value values[PMK_MAX_EVENTS];

	if (record->type != PMK_RECORD_PASS || pass->end != PMK_END_REACHED)
		return 0;
	pmk_correct_pass(current_run, pass, values);
	for (struct expectation *e = expectations; e < expectations + nr_expectations; e++)
		if (e->index >= 0 && (e->regions & BIT(pass->region)))
			check_pass(e, pass, &values[e->index]);
	return 0;
}

static int expect_end(struct pmk_sink *sink __maybe_unused, const struct pmk_outcome *outcome)
{
	incomplete |= outcome->lost_records || outcome->lost_tasks || outcome->denied_tasks;
	return 0;
}

static bool is_listed(const char *list, const char *event)
{
	size_t length = strlen(event);

	for (const char *at = list; at && (at = strcasestr(at, event)); at++)
		if ((at == list || strchr(", ", at[-1])) && strchr(", ", at[length]))
			return true;
	return false;
}

int cli_expect_add(struct pmk_tee *tee)
{
	static struct pmk_sink sink = {
		.begin = expect_begin,
		.record = expect_record,
		.end = expect_end,
	};

	for (struct expectation *e = expectations; e < expectations + nr_expectations; e++)
		if (!is_listed(cli_request.events, e->event) &&
		    cli_list(e->event, &cli_request.events))
			return -1;
	return nr_expectations ? pmk_tee_add(tee, &sink) : 0;
}

int cli_expect_check(void)
{
	for (struct expectation *e = expectations; e < expectations + nr_expectations; e++) {
		if (!e->regions)
			return pmk_fail(
				"--expect %s names no region of this run; name one with --region",
				e->text);
		if (e->nr_wrong)
			return pmk_fail("expected %s, but %" PRIu64 " of %" PRIu64
					" passes differ: %s",
					e->text, e->nr_wrong, e->nr_checked, e->first_wrong);
		if (!e->nr_checked)
			return pmk_fail(
				"expected %s, but no pass was complete; end the region at a place that it reaches",
				e->text);
		if (incomplete)
			return pmk_fail("expected %s, but passes were lost and cannot be checked",
					e->text);
	}
	return 0;
}
