// SPDX-License-Identifier: GPL-2.0-only
/* Reads a process's number, and moves it between CPUs 0 and 1 for as long as it lives. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
	char line[32];
	cpu_set_t cpus;
	int cpu = 0;

	if (!fgets(line, sizeof(line), stdin))
		return 1;
	do {
		usleep(1000);
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
		cpu ^= 1;
	} while (!sched_setaffinity(atoi(line), sizeof(cpus), &cpus));
	return 0;
}
