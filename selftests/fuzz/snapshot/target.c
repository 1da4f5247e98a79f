// SPDX-License-Identifier: GPL-2.0-only
/* A snapshot's files, one after the other, with a form feed after each but the trace. */
#include "../decoding.h"

static void test(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "snapshot.ini", "cpu.ini", "etm.ini", "trace.ini" };
	const uint8_t *end = data + size;

	write_program("program", 1);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const uint8_t *feed = memchr(data, '\f', end - data);

		/* With no separator in a path, nothing outside the folder is read. */
		if (!feed || memchr(data, '/', feed - data) || memchr(data, '\\', feed - data))
			return;
		write_file(names[i], data, feed - data);
		data = feed + 1;
	}
	write_file("trace.bin", data, end - data);
	decode_once(".", &(struct request){ .format = size % 2 ? "summary" : "bolt" }, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_in_scratch(test, data, size);
}
