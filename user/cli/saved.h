/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_CLI_SAVED_H
#define PMK_CLI_SAVED_H

#include <stdio.h>

/* cli_open(), for a command that reads the files in @inputs and must not write over one. */
FILE *cli_open_apart(const char *path, FILE *fallback, char *const *inputs);

#endif /* PMK_CLI_SAVED_H */
