// SPDX-License-Identifier: GPL-2.0-only
/* lab-set KEY=VALUE...: turn the model's knobs from inside the guest. */
#include <err.h>

#include "../oracle.h"

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(1, "usage: lab-set KEY=VALUE...");
	for (int i = 1; i < argc; i++) {
		if (!lab_set(argv[i]))
			errx(1, "cannot set %s: docs/lab.md lists knobs and ranges.", argv[i]);
	}
	return 0;
}
