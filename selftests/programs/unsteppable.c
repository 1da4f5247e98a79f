// SPDX-License-Identifier: GPL-2.0-only
/*
 * unsteppable sealed|hidden|crowd
 *
 * What makes stepping hard: memory that is closed to the tracer, instructions
 * that hide the next one's trap, and many idle threads.
 */
#include <err.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NR_THREADS 200
#define NR_WORKERS 4

#define FUNCTION(name, code)                                                            \
	void name(void);                                                                \
	asm(".text; .type " #name ", %function; " #name ": " code "; ret; .size " #name \
	    ", . - " #name)

/* A hundred rounds of two instructions, and two more. */
#ifdef __x86_64__
FUNCTION(rounds, "mov $100, %ecx; 1: dec %ecx; jnz 1b");
FUNCTION(load_ss, "mov %ss, %eax; mov %eax, %ss; nop");
FUNCTION(emulated, "sldt %eax; nop");
#else
FUNCTION(rounds, "mov x9, #100; 1: subs x9, x9, #1; b.ne 1b");
#endif

static pthread_barrier_t barrier;

static void *work(void *unused)
{
	pthread_barrier_wait(&barrier);
	rounds();
	return NULL;
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

static void in_crowd(void)
{
	pthread_t threads[NR_THREADS];

	pthread_barrier_init(&barrier, NULL, NR_WORKERS);
	for (int i = NR_THREADS; i--;)
		if (pthread_create(&threads[i], NULL, i < NR_WORKERS ? work : idle, NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < NR_WORKERS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: unsteppable sealed|hidden|crowd");
	if (!strcmp(argv[1], "crowd"))
		in_crowd();
	if (!strcmp(argv[1], "sealed") && !prctl(PR_SET_DUMPABLE, 0))
		rounds();
#ifdef __x86_64__
	if (!strcmp(argv[1], "hidden")) {
		load_ss();
		emulated();
	}
#endif
	return 0;
}
