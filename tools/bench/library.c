// SPDX-License-Identifier: GPL-2.0-only
/*
 * library FILE
 * library FUNCTION PROGRAM [ARGUMENT]...
 *
 * Adds up the instructions of a saved run's passes, or of a function's calls,
 * through libpmk's public interface.
 */
#include <err.h>
#include <inttypes.h>
#include <pmk.h>
#include <stdio.h>

static int add_pass(const struct pmk_pass *pass, void *sum)
{
	*(uint64_t *)sum += pass->counts[0].value;
	return 0;
}

int main(int argc, char **argv)
{
	const struct pmk_experiment experiment = {
		.size = sizeof(experiment),
		.function = argv[1],
		.argv = argv + 2,
		.events = "instructions,branches",
	};
	struct pmk_result result;
	uint64_t sum = 0;

	if (argc < 2)
		errx(2, "usage: library FILE, or library FUNCTION PROGRAM [ARGUMENT]...");
	if (argc == 2 ? pmk_read_saved(argv[1], add_pass, &sum, &result) :
			pmk_run_experiment(&experiment, add_pass, &sum, &result))
		errx(1, "%s", pmk_last_error());
	printf("%" PRIu64 "\n", sum);
	return !result.whole;
}
