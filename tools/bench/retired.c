// SPDX-License-Identifier: GPL-2.0-only
/*
 * retired COMMAND...
 *
 * Runs a command in the lab, then prints how many instructions all CPUs retired
 * meanwhile, in the kernel too. The command's own output goes to standard error.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "oracle.h"

int main(int argc, char **argv)
{
	uint64_t before;
	int status;
	pid_t pid;

	if (argc < 2)
		errx(2, "usage: retired COMMAND...");
	before = lab_total_instructions();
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
	printf("%" PRIu64 "\n", lab_total_instructions() - before);
	return 0;
}
