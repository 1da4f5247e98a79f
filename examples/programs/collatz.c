// SPDX-License-Identifier: GPL-2.0-only
/* collatz LIMIT: the steps that take each number up to LIMIT to 1. */
#include <stdio.h>
#include <stdlib.h>

/* Not static, so that the optimiser keeps it whole and under this name. */
__attribute__((noinline)) unsigned long collatz(unsigned long limit)
{
	unsigned long steps = 0;

	for (unsigned long start = 1; start <= limit; start++)
		for (unsigned long n = start; n != 1; steps++)
			n = n % 2 ? 3 * n + 1 : n / 2;
	return steps;
}

int main(int argc, char **argv)
{
	printf("%lu steps\n", collatz(argc > 1 ? strtoul(argv[1], NULL, 10) : 1000));
	return 0;
}
