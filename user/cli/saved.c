// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>

#include "cli.h"
#include "saved.h"

FILE *cli_open_apart(const char *path, FILE *fallback, char *const *inputs)
{
	struct stat output, input;

	if (!path || stat(path, &output))
		return cli_open(path, fallback);
	for (; *inputs; inputs++) {
		if (!stat(*inputs, &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino) {
			pmk_fail("writing to '%s' would destroy the saved run; choose another file",
				 path);
			return NULL;
		}
	}
	return cli_open(path, fallback);
}
