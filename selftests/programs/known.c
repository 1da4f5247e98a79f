// SPDX-License-Identifier: GPL-2.0-only
/*
 * known SCENARIO [ROUNDS [PASSES]]
 *
 * Runs a region whose counts follow from its assembly, and prints them as JSON.
 * They hold for each pass from "region" to "region_end"; "straight" and
 * "loop_head" have labels of their own. A whole call adds its return.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "known/job.h"

int main(int argc, char **argv)
{
	struct job job = {
		.rounds = argc > 2 ? strtoull(argv[2], NULL, 0) : 1,
		.passes = argc > 3 ? strtoull(argv[3], NULL, 0) : 1,
	};
	struct counts answer;

	if (argc < 2 || !job.rounds || !job_prepare(&job, argv[1]))
		errx(2, "usage: known SCENARIO [ROUNDS [PASSES]]");
	for (uint64_t pass = 0; pass < job.passes; pass++)
		job_run(&job, pass);

	answer = job_answer(&job);
	printf("{\"instructions\":%" PRIu64 ",\"branches\":%" PRIu64 ",\"cond-branches\":%" PRIu64
	       "}\n",
	       answer.instructions, answer.branches, answer.conditional);
	return 0;
}
