/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_SCOPE_H
#define PMK_SCOPE_H

#include <stddef.h>
#include <sys/types.h>

/* The files in which a name may be found, in the order to try them. */
struct pmk_scope {
	char *const *argv; /* or NULL, for the running process @pid */
	pid_t pid;
	char **paths; /* the program comes first */
	size_t count;
};

int pmk_scope_init(struct pmk_scope *scope, char *const *argv, pid_t pid);
void pmk_scope_release(struct pmk_scope *scope);

#endif /* PMK_SCOPE_H */
