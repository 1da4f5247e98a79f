// SPDX-License-Identifier: GPL-2.0-only
/* The x86 machines, and the events that they count. Any other event reads 0. */
#include "x86.h"

#define EVENT_BRANCHES (EVENT_NEAR | BIT(TALLY_FAR))

static const struct event_code skylake_events[] = {
	{ 0x3c, 0x00, EVENT_CYCLES },
	{ 0x3c, 0x01, EVENT_REF_CYCLES },
	{ 0x60, 0x04, BIT(TALLY_SNOOP_STALL) },
	{ 0xc0, 0x00, EVENT_INSTRUCTIONS },
	{ 0xc0, 0x01, EVENT_INSTRUCTIONS },
	{ 0xc4, 0x00, EVENT_BRANCHES },
	{ 0xc4, 0x01, EVENT_COND },
	{ 0xc4, 0x02, BIT(TALLY_CALL) },
	{ 0xc4, 0x04, EVENT_BRANCHES },
	{ 0xc4, 0x08, BIT(TALLY_RETURN) },
	{ 0xc4, 0x10, BIT(TALLY_COND_NOT_TAKEN) },
	{ 0xc4, 0x20, EVENT_TAKEN },
	{ 0xc4, 0x40, BIT(TALLY_FAR) },
	{ 0xcb, 0x01, BIT(TALLY_INTERRUPT) },
	{ 0xcc, 0x40, BIT(TALLY_PAUSE) },
	{ 0xd0, 0x21, BIT(TALLY_LOCKED) },
	{ 0xd2, 0x04, BIT(TALLY_SNOOP_HIT) },
	{ 0 },
};

static const struct core skylake = {
	.general = 4,
	.fixed = 3,
	.offcore_valid = 0x3fffff8fff,
	.events = skylake_events,
};

static const struct chip chips[] = {
	{ .name = "nopmu" },
	{ .name = "skylake", .vendor = &intel, .cores = { &skylake }, .version = 4 },
};

const struct chip *chip;

bool arch_select(const char *machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(chips); i++) {
		if (!strcmp(chips[i].name, machine))
			chip = &chips[i];
	}
	return chip;
}
