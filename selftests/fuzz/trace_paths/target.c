// SPDX-License-Identifier: GPL-2.0-only
/* The fast path against the full decoder. An input is some code, and then trace. */
#include "../decoding.h"

#define CODE_SIZE 64

static void test(const uint8_t *data, size_t size)
{
	struct bytes trace = { 0 };
	struct program program;

	if (size < CODE_SIZE)
		return;
	make_program(&program, 1);
	memcpy(&AT(&program, 0x4008a4), data, CODE_SIZE);
	write_file("program", &program, sizeof(program));
	put(&trace, data + CODE_SIZE, size - CODE_SIZE);
	write_snapshot(&trace, "source_data");
	DECODE(".", "ranges");
	DECODE(".", "branches");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_in_scratch(test, data, size);
}
