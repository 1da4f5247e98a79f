// SPDX-License-Identifier: GPL-2.0-only
/* A perf.data, or a saved run with its trace and images. */
#include "../decoding.h"

static void test(const uint8_t *data, size_t size)
{
	static const char *const formats[] = { "json", "branches", "brstack", "autofdo" };

	write_program("program", 1);
	write_file("input", data, size);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct request request = { .format = formats[i], .sysroot = scratch };

		decode_once("input", &request, false);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_in_scratch(test, data, size);
}
