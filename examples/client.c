// SPDX-License-Identifier: GPL-2.0-only
/*
 * client module|step FUNCTION PROGRAM [ARGUMENT]...
 *
 * Prints the counts of each call, through libpmk:
 *	cc client.c $(pkg-config --cflags --libs pmk) -o client
 */
#include <err.h>
#include <inttypes.h>
#include <pmk.h>
#include <stdio.h>
#include <string.h>

static int print_pass(const struct pmk_pass *pass, void *file)
{
	for (unsigned int i = 0; i < pass->nr_counts; i++) {
		const struct pmk_count *count = &pass->counts[i];

		if (count->measured)
			fprintf(file, "call %" PRIu64 ": %s %" PRIu64 " %s\n", pass->index,
				count->event, count->value, count->exact ? "exact" : count->why);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct pmk_experiment experiment = { .size = sizeof(experiment) };
	struct pmk_result result;

	if (argc < 4)
		errx(2, "usage: client module|step FUNCTION PROGRAM [ARGUMENT]...");
	experiment.step = !strcmp(argv[1], "step");
	experiment.function = argv[2];
	experiment.argv = argv + 3;
	if (pmk_run_experiment(&experiment, print_pass, stdout, &result))
		errx(1, "%s", pmk_last_error());
	if (!result.whole)
		warnx("some passes were lost");
	return result.status;
}
