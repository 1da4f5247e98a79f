/* SPDX-License-Identifier: GPL-2.0-only */
/* What the targets that decode trace share. */
#ifndef PMK_FUZZ_DECODING_H
#define PMK_FUZZ_DECODING_H

#include "../unit/traces.h"

/* Before 1.4.1, OpenCSD leaks an object with each decoder. pmk itself has no C++. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
	return "leak:operator new";
}

__attribute__((visibility("default"))) const char *__lsan_default_options(void)
{
	return "print_suppressions=0";
}

/* libFuzzer's own paths are relative, so it gets its folder back after each input. */
static inline int fuzz_in_scratch(void (*test)(const uint8_t *data, size_t size),
				  const uint8_t *data, size_t size)
{
	__autoclose int home = open(".", O_PATH | O_CLOEXEC);

	if (!scratch[0]) {
		enter_scratch();
		atexit(leave_scratch);
	}
	must(chdir(scratch));
	test(data, size);
	return fchdir(home);
}

#endif /* PMK_FUZZ_DECODING_H */
