// SPDX-License-Identifier: GPL-2.0-only
/*
 * crowd THREADS CALLS [EARLY]
 *
 * Each thread calls work(n) CALLS times, with its own n from 1 to 4, and prints its id
 * and the instructions of one call as JSON. With EARLY, so many threads start,
 * "ready" is printed, and nothing more happens until standard input has a line.
 */
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_THREADS 64

void work(long n);

/* The assembly refers to them. */
uint64_t first;
uint32_t second;

static pthread_barrier_t everyone;
static long calls;

static void *call_work(void *argument)
{
	long n = (long)argument;

	pthread_barrier_wait(&everyone);
	for (long i = 0; i < calls; i++)
		work(n);
	printf("{\"tid\":%d,\"instructions\":%ld}\n", gettid(), 2 * n + 1);
	return NULL;
}

int main(int argc, char **argv)
{
	long nr_threads = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	long early = argc > 3 ? strtol(argv[3], NULL, 10) : -1;
	pthread_t threads[MAX_THREADS];

	if (nr_threads < 1 || nr_threads > MAX_THREADS)
		errx(2, "usage: crowd THREADS CALLS [EARLY]");
	calls = strtol(argv[2], NULL, 10);
	pthread_barrier_init(&everyone, NULL, nr_threads);
	for (long i = 0; i < nr_threads; i++) {
		if (i == early && (puts("ready") < 0 || fflush(stdout) || getchar() == EOF))
			errx(1, "nobody said go");
		if (pthread_create(&threads[i], NULL, call_work, (void *)(i % 4 + 1)))
			errx(1, "cannot start a thread");
	}
	for (long i = 0; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
