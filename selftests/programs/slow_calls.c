// SPDX-License-Identifier: GPL-2.0-only
/*
 * slow_calls MILLISECONDS ROUNDS [quiet|faults|naps|storm|rival]
 *
 * For so long, calls work(), which takes ROUNDS square roots. With "faults",
 * "naps" or "storm", each tenth call also touches fresh pages, sleeps, or runs
 * under a fast timer. With "rival", a process of that name wakes now and then
 * on the same CPU. Prints the number of calls.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FRESH_PAGES 500
#define NAP_US 10000
#define STORM_PERIOD_NS 10000
/* With one, an emulator spends longer on the way to the handler, which is not timed, than in it. */
#define STORM_TIMERS 3
#define RIVAL_BUSY_MS 5
#define RIVAL_IDLE_US 50000

static volatile double number = 2, root;

static long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void touch_fresh_pages(void)
{
	size_t page = getpagesize(), size = FRESH_PAGES * page;
	char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t offset = 0; offset < size; offset += page)
		memory[offset] = 1;
	munmap(memory, size);
}

__attribute__((noipa)) static void work(long rounds, bool faults, bool naps)
{
	while (rounds--)
		root = sqrt(number);
	if (faults)
		touch_fresh_pages();
	if (naps)
		usleep(NAP_US);
}

/* A timer that interrupts this thread, and wakes nobody, until the descriptor is closed. */
static int start_timer(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = STORM_PERIOD_NS,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static void start_rival(void)
{
	cpu_set_t cpus;
	pid_t pid;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (pid)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "rival");
	for (;;) {
		usleep(RIVAL_IDLE_US);
		for (long end = milliseconds() + RIVAL_BUSY_MS; milliseconds() < end;)
			;
	}
}

int main(int argc, char **argv)
{
	const char *trouble = argc > 3 ? argv[3] : "quiet";
	bool faults = !strcmp(trouble, "faults"), naps = !strcmp(trouble, "naps");
	long calls = 0, end;

	if (argc < 3)
		errx(2, "usage: slow_calls MILLISECONDS ROUNDS [quiet|faults|naps|storm|rival]");
	if (!strcmp(trouble, "rival"))
		start_rival();
	for (end = milliseconds() + atol(argv[1]); milliseconds() < end; calls++) {
		bool tenth = calls % 10 == 9;
		int timers[STORM_TIMERS], nr_timers = 0;

		while (tenth && !strcmp(trouble, "storm") && nr_timers < STORM_TIMERS)
			timers[nr_timers++] = start_timer();
		work(atol(argv[2]), faults && tenth, naps && tenth);
		while (nr_timers)
			close(timers[--nr_timers]);
	}
	printf("%ld\n", calls);
	return 0;
}
