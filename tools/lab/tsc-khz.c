// SPDX-License-Identifier: GPL-2.0-only
/*
 * Print the rate of an x86 guest's TSC. Linux is told it, because its own
 * calibration goes wrong when the host is busy.
 */
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* QEMU hands on an x86 host's TSC, and counts nanoseconds elsewhere. */
static uint64_t guest_tsc(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return (uint64_t)(now_ms() * 1e6);
#endif
}

/* Read both clocks with no interruption in between. */
static double read_clocks(uint64_t *tsc)
{
	double before;

	do {
		before = now_ms();
		*tsc = guest_tsc();
	} while (now_ms() - before > 0.005);
	return before;
}

int main(void)
{
	uint64_t first, last;
	double start, end;

	start = read_clocks(&first);
	usleep(200000);
	end = read_clocks(&last);
	printf("%.0f\n", (double)(last - first) / (end - start));
	return 0;
}
