// SPDX-License-Identifier: GPL-2.0-only
/* locks spin|mutex ROUNDS: two threads do all their work under one lock. */
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_spinlock_t spinlock;
static bool spin;
static long rounds;

static void work(void)
{
	for (int i = 0; i < 50000; i++)
		asm volatile("");
}

static void *contend(void *unused)
{
	for (long round = 0; round < rounds; round++) {
		if (spin) {
			pthread_spin_lock(&spinlock);
			work();
			pthread_spin_unlock(&spinlock);
		} else {
			pthread_mutex_lock(&mutex);
			work();
			pthread_mutex_unlock(&mutex);
		}
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t rival;

	if (argc != 3)
		errx(2, "usage: locks spin|mutex ROUNDS");
	spin = !strcmp(argv[1], "spin");
	rounds = strtol(argv[2], NULL, 10);
	pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
	if (pthread_create(&rival, NULL, contend, NULL))
		errx(1, "cannot start a thread");
	contend(NULL);
	return pthread_join(rival, NULL);
}
