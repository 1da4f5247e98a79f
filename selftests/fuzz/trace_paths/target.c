// SPDX-License-Identifier: GPL-2.0-only
/* The fast path against the full decoder. An input is a unit, some code, and then trace. */
#include "../decoding.h"

#define CODE_SIZE 64

static void test(const uint8_t *data, size_t size)
{
	/* The last three take only the full decoder: speculation, a return stack and Q elements. */
	static const struct unit {
		const char *type;
		uint32_t config;
		uint32_t depth;
	} units[] = {
		{ "ETM4", 1, 0 },      { "ETE", 1, 0 },	     { "ETE", 1, 32 },
		{ "ETM4", 0x1001, 0 }, { "ETE", 0x6001, 4 },
	};
	const struct unit *unit;
	struct bytes trace = { 0 };
	struct program program;

	if (size-- <= CODE_SIZE)
		return;
	unit = &units[*data++ % ARRAY_SIZE(units)];
	make_program(&program, 1);
	memcpy(&AT(&program, 0x4008a4), data, CODE_SIZE);
	write_file("program", &program, sizeof(program));
	put(&trace, data + CODE_SIZE, size - CODE_SIZE);
	write_snapshot(&trace, "source_data");
	write_unit(unit->type, unit->config, unit->depth);
	DECODE(".", "ranges");
	DECODE(".", "branches");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_in_scratch(test, data, size);
}
