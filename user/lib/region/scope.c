// SPDX-License-Identifier: GPL-2.0-only
/* Which files a command will run. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "error.h"
#include "region/scope.h"
#include "util.h"

static bool is_executable(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

/* As execvp() searches. */
static char *find_command(const char *name)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(name, '/'))
		return is_executable(name) ? strdup(name) : NULL;

	for (;;) {
		int length = (int)strcspn(folder, ":");
		char *path;

		if (asprintf(&path, "%.*s%s/%s", length, folder, length ? "" : ".", name) < 0)
			return NULL;
		if (is_executable(path))
			return path;
		free(path);
		if (!folder[length])
			return NULL;
		folder += length + 1;
	}
}

int pmk_scope_init(struct pmk_scope *scope, char *const *argv, pid_t pid)
{
	char link[32];

	*scope = (struct pmk_scope){ .argv = argv, .pid = pid };
	scope->paths = calloc(1, sizeof(*scope->paths));
	if (!scope->paths)
		return pmk_fail("out of memory");

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	scope->paths[0] = find_command(argv ? argv[0] : link);
	if (!scope->paths[0])
		return pmk_fail("cannot find the program '%s'; give its path",
				argv ? argv[0] : link);
	scope->count = 1;
	return 0;
}

void pmk_scope_release(struct pmk_scope *scope)
{
	while (scope->count)
		free(scope->paths[--scope->count]);
	free(scope->paths);
}
