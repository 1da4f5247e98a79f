// SPDX-License-Identifier: GPL-2.0-only
/* Which of a process's memory is code, and how far its bytes can be trusted to stay. */
#include <dirent.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "elf/maps.h"
#include "software/cache/lane.h"
#include "software/step/tracee.h"
#include "base/util.h"

struct cache_space *cache_space_new(const struct cache_options *options)
{
	struct cache_space *space = calloc(1, sizeof(*space));

	if (space)
		space->decoder = calloc(1, CACHE_DECODER_SIZE);
	if (!space || !space->decoder) {
		free(space);
		return NULL;
	}
	space->options = *options;
	return cache_space_get(space);
}

struct cache_space *cache_space_get(struct cache_space *space)
{
	space->nr_users++;
	return space;
}

void cache_space_put(struct cache_space *space)
{
	if (!space || --space->nr_users)
		return;
	while (!LIST_EMPTY(&space->lanes))
		cache_lane_free(LIST_FIRST(&space->lanes));
	pmk_hash_release(&space->written_files, NULL);
	free(space->decoder);
	free(space->points);
	free(space->sequences);
	free(space->areas);
	free(space);
}

static void kill_everywhere(struct cache_space *space, uint64_t start, uint64_t end)
{
	struct cache_lane *lane;

	LIST_FOREACH(lane, &space->lanes, link)
		cache_kill_range(lane, start, end);
}

/* To be done before pages are read again, which would hide what a stranger has changed. */
static void check_everywhere(struct cache_space *space, uint64_t start, uint64_t end)
{
	struct cache_lane *lane;

	LIST_FOREACH(lane, &space->lanes, link)
		if (lane->client && !space->nr_remapping)
			cache_check_pages(lane, start, end);
}

static void kill_at_points(struct cache_space *space)
{
	for (size_t i = 0; i < space->nr_points; i++) {
		check_everywhere(space, space->points[i].address, space->points[i].address + 1);
		kill_everywhere(space, space->points[i].address, space->points[i].address + 1);
	}
}

int cache_space_set_points(struct cache_space *space, const struct cache_point *points,
			   size_t count)
{
	bool is_same = count == space->nr_points;
	struct cache_point *copy;

	for (size_t i = 0; is_same && i < count; i++)
		is_same = points[i].address == space->points[i].address &&
			  points[i].begins_function == space->points[i].begins_function &&
			  points[i].begins_pass == space->points[i].begins_pass;
	if (is_same)
		return 0;
	copy = calloc(count + 1, sizeof(*copy));
	if (!copy)
		return -1;

	kill_at_points(space);
	free(space->points);
	space->points = memcpy(copy, points, count * sizeof(*copy));
	space->nr_points = count;
	kill_at_points(space);
	return 0;
}

static uint64_t end_of(uint64_t start, uint64_t size)
{
	return start + MIN(size, UINT64_MAX - CACHE_PAGE_SIZE - start);
}

static bool may_have_code(const struct cache_space *space, uint64_t start, uint64_t end)
{
	for (size_t i = 0; i < space->nr_areas; i++)
		if (space->areas[i].start < end && space->areas[i].end > start)
			return true;
	return false;
}

void cache_space_forget(struct cache_space *space, uint64_t start, uint64_t size, bool may_add_code)
{
	if (!may_add_code && !may_have_code(space, start, end_of(start, size)))
		return;
	space->knows_areas = false;
	kill_everywhere(space, start, end_of(start, size));
}

void cache_space_distrust(struct cache_space *space)
{
	if (!space->trusts_nothing)
		cache_space_forget(space, 0, UINT64_MAX, true);
	space->trusts_nothing = true;
}

bool cache_space_ran_old_code(struct cache_space *space)
{
	bool ran_old_code = space->ran_old_code;

	space->ran_old_code = false;
	return ran_old_code;
}

void cache_space_part_with(struct cache_space *space, uint64_t start, uint64_t size)
{
	struct cache_lane *lane;

	if (!may_have_code(space, start, end_of(start, size)))
		return;
	check_everywhere(space, start, end_of(start, size));
	LIST_FOREACH(lane, &space->lanes, link)
		if (lane->client && space->options.profiles)
			cache_gather(lane, start, end_of(start, size));
}

/* A write to a file shows in a private mapping of it too. */
void cache_space_note_writer(struct cache_space *space, const struct cache_file *file)
{
	struct pmk_hash_entry *entry = pmk_hash_get(&space->written_files, file->inode, 0);

	if (!entry || file->is_memory)
		cache_space_distrust(space);
	if (!entry || entry->count)
		return;
	entry->count = 1;
	for (size_t i = 0; i < space->nr_areas; i++)
		if (space->areas[i].inode == file->inode)
			cache_space_forget(space, space->areas[i].start,
					   space->areas[i].end - space->areas[i].start, true);
}

bool cache_examine_file(pid_t tid, int fd, struct cache_file *file)
{
	char path[64], name[64] = "";
	struct stat link, status;
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
	if (lstat(path, &link) || !(link.st_mode & S_IWUSR) || stat(path, &status) ||
	    !S_ISREG(status.st_mode))
		return false;
	length = readlink(path, name, sizeof(name) - 1);
	file->inode = status.st_ino;
	file->is_memory = length > 4 && !strncmp(name, "/proc/", 6) &&
			  !strcmp(name + length - 4, "/mem");
	return true;
}

static void check_open_files(struct cache_space *space, pid_t tid)
{
	const struct dirent *entry;
	struct cache_file file;
	char path[32];
	DIR *files;

	space->knows_files = true;
	snprintf(path, sizeof(path), "/proc/%d/fd", tid);
	files = opendir(path);
	while (files && (entry = readdir(files)))
		if (entry->d_name[0] != '.' &&
		    cache_examine_file(tid, (int)strtol(entry->d_name, NULL, 10), &file))
			cache_space_note_writer(space, &file);
	if (files)
		closedir(files);
}

/*
 * Programs and libraries are replaced, not written to. Any other file may be where
 * some process puts code for this one. @head is the last mapping of a file's start.
 */
static bool is_steady_file(const struct cache_space *space, pid_t tid,
			   const struct pmk_mapping *mapping, const struct pmk_mapping *head)
{
	char magic[SELFMAG];

	return !pmk_hash_count(&space->written_files, mapping->inode, 0) &&
	       head->inode == mapping->inode &&
	       tracee_read(tid, head->start, magic, SELFMAG) == SELFMAG &&
	       !memcmp(magic, ELFMAG, SELFMAG);
}

static enum cache_trust trust_in(const struct cache_space *space, pid_t tid,
				 const struct pmk_mapping *mapping, const struct pmk_mapping *head)
{
	bool is_volatile = pmk_mapping_may_change(mapping) || space->trusts_nothing ||
			   (mapping->inode && !is_steady_file(space, tid, mapping, head));

	/* The kernel emulates the one; a copy could not read the other, to check it. */
	if (!strcmp(mapping->path, "[vsyscall]") || (is_volatile && !mapping->readable))
		return CACHE_NOT_CODE;
	return is_volatile ? CACHE_VOLATILE : CACHE_STABLE;
}

static void read_areas(struct cache_space *space, pid_t tid)
{
	struct pmk_mapping mapping, head = {};
	struct pmk_maps maps;

	if (!space->knows_files)
		check_open_files(space, tid);
	space->nr_areas = 0;
	space->knows_areas = true;
	pmk_maps_open(&maps, tid);
	while (pmk_maps_next(&maps, &mapping)) {
		if (mapping.inode && !mapping.offset)
			head = mapping;
		if (!mapping.executable)
			continue;
		if (!strcmp(mapping.path, "[heap]") && !mapping.writable) {
			space->has_code_in_heap = true;
			cache_space_list_plain_syscalls(space);
		}
		if (pmk_array_grow(&space->areas, space->nr_areas, sizeof(*space->areas)))
			break;
		space->areas[space->nr_areas++] =
			(struct cache_area){ mapping.start, mapping.end,
					     trust_in(space, tid, &mapping, &head), mapping.inode };
	}
	pmk_maps_close(&maps);
}

static int compare_area(const void *address, const void *item)
{
	const struct cache_area *area = item;

	return *(const uint64_t *)address < area->start ? -1 :
							  *(const uint64_t *)address >= area->end;
}

enum cache_trust cache_space_trust(struct cache_space *space, pid_t tid, uint64_t address)
{
	const struct cache_area *area = NULL;

	if (!space->knows_areas)
		read_areas(space, tid);
	if (space->nr_areas)
		area = bsearch(&address, space->areas, space->nr_areas, sizeof(*area),
			       compare_area);
	return area ? area->trust : CACHE_NOT_CODE;
}
