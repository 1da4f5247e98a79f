// SPDX-License-Identifier: GPL-2.0-only
/*
 * retired COMMAND...
 *
 * Runs a command in the lab, then prints how many instructions all CPUs retired
 * meanwhile, in the kernel too. The command's own output goes to standard error.
 */
#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "oracle.h"

static void move_to(const cpu_set_t *cpus)
{
	if (sched_setaffinity(0, sizeof(*cpus), cpus))
		err(1, "sched_setaffinity");
}

static uint64_t retired_everywhere(void)
{
	cpu_set_t allowed, one;
	uint64_t sum = 0;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "sched_getaffinity");
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		move_to(&one);
		sum += lab_instructions();
	}
	move_to(&allowed);
	return sum;
}

int main(int argc, char **argv)
{
	uint64_t before;
	int status;
	pid_t pid;

	if (argc < 2)
		errx(2, "usage: retired COMMAND...");
	before = retired_everywhere();
	pid = fork();
	if (!pid) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		err(1, "cannot run %s", argv[1]);
	if (status)
		errx(1, "%s failed", argv[1]);
	printf("%" PRIu64 "\n", retired_everywhere() - before);
	return 0;
}
