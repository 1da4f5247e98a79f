// SPDX-License-Identifier: GPL-2.0-only
/* roots CALLS: sums square roots. Now and then a call takes page faults, or sleeps. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PERIOD 250
#define FRESH_SIZE (1 << 20)

static void touch_fresh_memory(void)
{
	void *memory = mmap(NULL, FRESH_SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	memset(memory, 1, FRESH_SIZE);
}

__attribute__((noinline)) double sum_roots(long call)
{
	double sum = 0;

	if (call % PERIOD == 100)
		touch_fresh_memory();
	if (call % PERIOD == 200)
		usleep(20000);
	for (long i = 0; i < 200; i++)
		sum += sqrt((double)(call + i));
	return sum;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
	double sum = 0;

	for (long call = 0; call < calls; call++)
		sum += sum_roots(call);
	printf("%.0f\n", sum);
	return 0;
}
