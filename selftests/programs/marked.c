// SPDX-License-Identifier: GPL-2.0-only
/*
 * marked SCENARIO PAIRS
 *
 * Markers around code of known length: "empty" has none, and "loop" has 201
 * instructions, 100 of them conditional branches. Prints "done" at its end.
 */
#include <err.h>
#include <pmk_marker.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NR_THREADS 4

#ifdef __x86_64__
#define LOOP() asm volatile("mov $100, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx", "cc")
#else
#define LOOP() asm volatile("mov x14, #100; 1: subs x14, x14, #1; b.ne 1b" ::: "x14", "cc")
#endif

static long pairs;

static void *mark(void *unused)
{
	for (long i = 0; i < pairs; i++) {
		struct pmk_mark empty, loop;

		pmk_mark_begin(&empty, "empty");
		pmk_mark_end(&empty);
		pmk_mark_begin(&loop, "loop");
		LOOP();
		pmk_mark_end(&loop);
	}
	return NULL;
}

static void in_threads(void)
{
	pthread_t threads[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++)
		if (pthread_create(&threads[i], NULL, mark, NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void across_fork(void)
{
	int status;

	mark(NULL);
	if (!fork()) {
		mark(NULL);
		_exit(0);
	}
	if (wait(&status) < 0 || status)
		errx(1, "the child failed");
}

/* Goes on, markers and all, until standard input ends. */
static void on_demand(void)
{
	do
		mark(NULL);
	while (getchar() != EOF);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: marked plain|threads|fork|demand PAIRS");
	pairs = strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "threads"))
		in_threads();
	else if (!strcmp(argv[1], "fork"))
		across_fork();
	else if (!strcmp(argv[1], "demand"))
		on_demand();
	else
		mark(NULL);
	return puts("done") < 0;
}
