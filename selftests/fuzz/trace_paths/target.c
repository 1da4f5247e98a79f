// SPDX-License-Identifier: GPL-2.0-only
/* The fast path against the full decoder. An input is some code, and then trace. */
#include "../../unit/traces.h"

#define CODE_SIZE 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes trace = { 0 };
	struct program program;

	if (size < CODE_SIZE)
		return 0;
	enter_scratch_until_exit();
	make_program(&program, 1);
	memcpy(&AT(&program, 0x4008a4), data, CODE_SIZE);
	write_file("program", &program, sizeof(program));
	put(&trace, data + CODE_SIZE, size - CODE_SIZE);
	write_snapshot(&trace, "source_data");
	DECODE(".", "ranges");
	DECODE(".", "branches");
	return 0;
}
