// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/util.h"
#include "elf/maps.h"

int pmk_maps_open(struct pmk_maps *maps, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	*maps = (struct pmk_maps){ .file = fopen(path, "re") };
	return maps->file ? 0 : -1;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
bool pmk_maps_next(struct pmk_maps *maps, struct pmk_mapping *mapping)
{
	unsigned int major;
	char *at;

	if (!maps->file || getline(&maps->line, &maps->size, maps->file) <= 0)
		return false;

	mapping->start = strtoull(maps->line, &at, 16);
	mapping->end = strtoull(at + 1, &at, 16);
	mapping->readable = at[1] == 'r';
	mapping->writable = at[2] == 'w';
	mapping->executable = at[3] == 'x';
	mapping->shared = at[4] == 's';
	mapping->offset = strtoull(at + 5, &at, 16);
	major = strtoul(at, &at, 16);
	mapping->device = makedev(major, strtoul(at + 1, &at, 16));
	mapping->inode = strtoull(at, &at, 10);
	at[strcspn(at, "\n")] = 0;
	mapping->path = at + strspn(at, " ");
	return true;
}

bool pmk_maps_find(struct pmk_maps *maps, uint64_t address, struct pmk_mapping *mapping)
{
	while (pmk_maps_next(maps, mapping))
		if (address < mapping->end)
			return address >= mapping->start;
	return false;
}

void pmk_maps_close(struct pmk_maps *maps)
{
	if (maps->file)
		fclose(maps->file);
	free(maps->line);
}

static bool has_inode(const char *path, ino_t inode)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && status.st_ino == inode;
}

/* What is left of @path below the process's root, which may be a folder of its mount namespace. */
static const char *below_root(pid_t pid, const char *path)
{
	char link[32], root[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/%d/root", pid);
	length = readlink(link, root, sizeof(root));
	return length > 1 && !strncmp(path, root, length) && path[length] == '/' ? path + length :
										   path;
}

char *pmk_mapping_locate(pid_t pid, const struct pmk_mapping *mapping)
{
	char path[PATH_MAX + 32];

	if (mapping->path[0] != '/')
		return NULL;
	/* A path through /proc would end with the process, perhaps before it is opened. */
	if (!pmk_process_has_own_root(pid) && has_inode(mapping->path, mapping->inode))
		return strdup(mapping->path);
	snprintf(path, sizeof(path), "/proc/%d/root%s", pid, below_root(pid, mapping->path));
	if (has_inode(path, mapping->inode))
		return strdup(path);
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	if (has_inode(path, mapping->inode))
		return strdup(path);
	return has_inode(mapping->path, mapping->inode) ? strdup(mapping->path) : NULL;
}

/* The file's path as a mapping of it would have it. */
static bool read_path(int fd, char path[PATH_MAX])
{
	char link[32];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, path, PATH_MAX - 1);
	path[MAX(length, 0)] = 0;
	return length > 0;
}

static char *locate_deleted(pid_t pid, int root, const char *path)
{
	__cleanup(pmk_maps_close) struct pmk_maps maps = {};
	char prefix[PATH_MAX], wanted[2 * PATH_MAX];
	struct pmk_mapping mapping;

	if (!read_path(root, prefix) || pmk_maps_open(&maps, pid))
		return NULL;
	snprintf(wanted, sizeof(wanted), "%s%s (deleted)", prefix[1] ? prefix : "", path);
	while (pmk_maps_next(&maps, &mapping))
		if (mapping.executable && !strcmp(mapping.path, wanted))
			return pmk_mapping_locate(pid, &mapping);
	return NULL;
}

char *pmk_process_locate(pid_t pid, const char *path)
{
	/* A link on the way may be absolute too. */
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	__autoclose int root = -1, fd = -1;
	char name[PATH_MAX], *deleted;
	struct stat status;

	snprintf(name, sizeof(name), "/proc/%d/root", pid);
	root = open(name, O_PATH | O_CLOEXEC);
	deleted = locate_deleted(pid, root, path);
	if (deleted)
		return deleted;
	fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (fd < 0 || fstat(fd, &status) || !read_path(fd, name))
		return NULL;
	return pmk_mapping_locate(pid,
				  &(struct pmk_mapping){ .inode = status.st_ino, .path = name });
}

static bool differs_from_own(pid_t pid, const char *link)
{
	char own_path[32], their_path[32];
	struct stat own, theirs;

	snprintf(own_path, sizeof(own_path), "/proc/self/%s", link);
	snprintf(their_path, sizeof(their_path), "/proc/%d/%s", pid, link);
	return !stat(own_path, &own) && !stat(their_path, &theirs) &&
	       (own.st_dev != theirs.st_dev || own.st_ino != theirs.st_ino);
}

bool pmk_process_has_own_root(pid_t pid)
{
	return differs_from_own(pid, "root") || differs_from_own(pid, "ns/mnt");
}

bool pmk_mapping_may_change(const struct pmk_mapping *mapping)
{
	return mapping->writable || mapping->shared || !strncmp(mapping->path, "/memfd:", 7);
}
