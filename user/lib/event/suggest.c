// SPDX-License-Identifier: GPL-2.0-only
/* The events nearest to one that does not exist. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "event/selector.h"
#include "event/spec.h"

#define NR_SUGGESTIONS 3

struct search {
	const char *name;
	const struct pmk_model *model;
	uint64_t config;

	unsigned int limit; /* of the distance */
	unsigned int count;
	struct {
		unsigned int distance;
		char text[PMK_MAX_EVENT_NAME + 32];
	} best[NR_SUGGESTIONS + 1];
};

static void consider(struct search *search, unsigned int distance, const char *text)
{
	unsigned int at = search->count;

	if (distance > search->limit)
		return;
	for (; at && search->best[at - 1].distance > distance; at--)
		search->best[at] = search->best[at - 1];
	search->best[at].distance = distance;
	snprintf(search->best[at].text, sizeof(search->best[at].text), "%s", text);
	search->count = MIN(search->count + 1, NR_SUGGESTIONS);
}

static void write_hint(const struct search *search, char *hint, size_t size)
{
	size_t length = 0;

	snprintf(hint, size, "; 'pmk events' lists the events");
	for (unsigned int i = 0; i < search->count && length < size; i++) {
		bool last = i + 1 == search->count;
		const char *joint = last ? " or" : ",";

		length += snprintf(hint + length, size - length, "%s %s%s",
				   i ? joint : "; did you mean", search->best[i].text,
				   last ? "?" : "");
	}
}

/* Levenshtein's. A vendor's name may go on past @typed for the price of one edit. */
static unsigned int edit_distance(const char *typed, const char *name)
{
	unsigned int row[PMK_MAX_EVENT_NAME + 1], best = ~0U;
	size_t length = strnlen(typed, PMK_MAX_EVENT_NAME);

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *name; name++) {
		unsigned int diagonal = row[0]++;
		int letter = tolower(*name);

		if (*name == ':')
			best = row[length] + 1;
		for (size_t i = 1; i <= length; i++) {
			unsigned int change = diagonal +
					      (tolower((unsigned char)typed[i - 1]) != letter);

			diagonal = row[i];
			row[i] = MIN(change, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return MIN(best, row[length]);
}

static void consider_name(const struct pmk_vendor_event *event, void *context)
{
	struct search *search = context;

	consider(search, edit_distance(search->name, event->name), event->name);
}

void pmk_suggest_event(char *hint, size_t size, const struct pmk_cpu *cpu, const char *name)
{
	struct search search = { .name = name, .limit = 1 + strlen(name) / 3 };
	uint64_t config;

	for (const struct pmk_portable *portable = pmk_portables; portable->name; portable++)
		if (pmk_portable_encode(portable, cpu, 0, &config))
			consider(&search, edit_distance(name, portable->name), portable->name);
	consider(&search, edit_distance(name, "time"), "time");
	pmk_vendor_for_each(cpu->models[0], consider_name, &search);

	/* Beside a near miss, far ones are noise. */
	while (search.count && search.best[search.count - 1].distance > search.best[0].distance + 2)
		search.count--;
	write_hint(&search, hint, size);
}

/* Another mask of the same event is nearer than any other event. */
static void consider_code(const struct pmk_vendor_event *event, void *context)
{
	struct search *search = context;
	enum pmk_core core = search->model->core;
	char text[sizeof(search->best[0].text)];
	struct pmk_encoding encoding;
	uint64_t config, difference;
	char code[32];

	if (pmk_vendor_encode(search->model, event->name, &encoding))
		return;
	config = encoding.config;
	difference = config ^ search->config;
	snprintf(code, sizeof(code), "(r%04" PRIx64 ")", config);
	for (unsigned int i = 0; i < search->count; i++)
		if (strstr(search->best[i].text, code))
			return;
	if (config & ~pmk_identity_fields(core) || encoding.extra)
		return;
	snprintf(text, sizeof(text), "%s %s", event->name, code);
	consider(search,
		 32 * __builtin_popcountll(difference & pmk_event_field(core)) +
			 __builtin_popcountll(difference & pmk_umask_field(core)),
		 text);
}

void pmk_suggest_code(char *hint, size_t size, const struct pmk_model *model, uint64_t config)
{
	struct search search = { .model = model, .config = config, .limit = ~0U };

	pmk_vendor_for_each(model, consider_code, &search);
	write_hint(&search, hint, size);
}
