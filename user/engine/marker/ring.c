// SPDX-License-Identifier: GPL-2.0-only
/* Sets up what a program's markers find. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "engine/module/module.h"
#include "base/error.h"
#include "base/parse.h"
#include "engine/marker/marker.h"
#include "base/util.h"

#define DEFAULT_RING_SIZE (4 << 20)
#define RDPMC_FIXED (1U << 30)
#define ARM_CYCLE_COUNTER 31

static uint32_t user_index(unsigned int number)
{
#ifdef __aarch64__
	return MIN(number, ARM_CYCLE_COUNTER);
#else
	return number < PMK_FIXED_COUNTER(0) ? number : RDPMC_FIXED + number - PMK_FIXED_COUNTER(0);
#endif
}

static void add_read(struct pmk_read_list *list, const unsigned int *numbers, unsigned int slot)
{
	list->counters[list->length] = user_index(numbers[slot]);
	list->slots[list->length++] = slot;
}

/* Gives each slot's counter on one core type. False if some slot has none there. */
static bool find_numbers(const struct pmk_markers *markers, const struct pmk_counters *counters,
			 unsigned int type, unsigned int numbers[PMK_MAX_SLOTS])
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < counters->count; i++) {
		if (counters->list[i].core_type != type)
			continue;
		numbers[counters->list[i].slot] = counters->list[i].number;
		count++;
	}
	return count == markers->nr_slots;
}

/* A marker cannot tell where it runs, so a slot must be one counter wherever that may be. */
static int list_reads(struct pmk_markers *markers, const struct pmk_plan *plan)
{
	struct pmk_read_list *list = &markers->ring->list;
	unsigned int numbers[PMK_MAX_SLOTS] = {}, width = 64, nr_types = 0;
	int far = plan->run.far_slot;
	struct pmk_module_info info;
	bool uniform = true;

	if (pmk_module_info(&info))
		return -1;
	for (unsigned int type = 0; type < info.nr_core_types; type++) {
		unsigned int own[PMK_MAX_SLOTS] = {};

		if (plan->keeps_to_cpus &&
		    pmk_cpus_are_apart(info.core_types[type].cpus, plan->cpus))
			continue;
		uniform &= find_numbers(markers, &plan->counters, type, own) &&
			   (!nr_types++ || !memcmp(own, numbers, sizeof(own)));
		memcpy(numbers, own, sizeof(own));
	}
	if (!uniform)
		return pmk_fail(
			"markers need each event on the same counter of every core type; choose events that all cores have");

	for (unsigned int i = 0; i < info.nr_core_types; i++)
		width = MIN(width, info.core_types[i].width);
	list->width_mask = UINT64_MAX >> (64 - width);
	list->guard = far == PMK_NO_SLOT ? 0 : UINT32_MAX;
	if (list->guard)
		add_read(list, numbers, far);
	for (unsigned int slot = 0; slot < markers->nr_slots; slot++)
		if ((int)slot != far)
			add_read(list, numbers, slot);
	if (list->guard)
		add_read(list, numbers, far);
	return 0;
}

static int list_names(struct pmk_ring *ring, const struct pmk_run *run)
{
	for (unsigned int i = 0; i < run->nr_regions; i++)
		if (snprintf(ring->names[ring->nr_names++], PMK_MARKER_NAME_SIZE, "%s",
			     run->region_names[i]) >= PMK_MARKER_NAME_SIZE)
			return pmk_fail("a marker's name has at most %d bytes; shorten '%s'",
					PMK_MARKER_NAME_SIZE - 1, run->region_names[i]);
	return 0;
}

/* The event is never enabled. On Arm, the module opens the counters itself. */
static int open_access(struct pmk_markers *markers __maybe_unused)
{
#ifdef __x86_64__
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.disabled = 1,
		.exclude_kernel = 1,
	};

	markers->access_fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1,
					  PERF_FLAG_FD_CLOEXEC);
	if (markers->access_fd < 0)
		return pmk_fail(
			"cannot open the perf event that allows RDPMC (%m); run pmk as root, or set kernel.perf_event_paranoid to 2");
#endif
	return 0;
}

static int create_ring(struct pmk_markers *markers, const struct pmk_plan *plan)
{
	size_t bytes = plan->buffer_size ?: DEFAULT_RING_SIZE;
	void *mapping = MAP_FAILED;

	for (unsigned int i = 0; i < plan->counters.count; i++)
		markers->nr_slots = MAX(markers->nr_slots, plan->counters.list[i].slot + 1);
	markers->entry_size = sizeof(struct pmk_ring_entry) + markers->nr_slots * sizeof(uint64_t);
	markers->capacity = BIT(63 - __builtin_clzll(bytes / markers->entry_size));
	markers->size = sizeof(struct pmk_ring) + markers->capacity * markers->entry_size;

	markers->ring_fd = memfd_create("pmk-markers", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (markers->ring_fd >= 0 && !ftruncate(markers->ring_fd, (off_t)markers->size) &&
	    !fcntl(markers->ring_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		mapping = mmap(NULL, markers->size, PROT_READ | PROT_WRITE, MAP_SHARED,
			       markers->ring_fd, 0);
	if (mapping == MAP_FAILED)
		return pmk_fail("cannot make the markers' ring (%m); lower --buffer-size");
	markers->ring = mapping;
	return 0;
}

int pmk_markers_open(struct pmk_markers *markers, const struct pmk_plan *plan,
		     struct pmk_target_spec *spec)
{
	*markers = (struct pmk_markers){ .ring_fd = -1, .access_fd = -1 };
	if (create_ring(markers, plan) || list_names(markers->ring, &plan->run) ||
	    (plan->counters.count && (list_reads(markers, plan) || open_access(markers)))) {
		pmk_markers_close(markers);
		return -1;
	}
	markers->ring->magic = PMK_RING_MAGIC;
	markers->ring->capacity = markers->capacity;
	markers->ring->entry_size = markers->entry_size;
	markers->ring->access_fd = markers->access_fd;
	markers->ring->enabled = 1;
	spec->marker_fds[0] = markers->ring_fd;
	spec->marker_fds[1] = MAX(markers->access_fd, 0);
	return 0;
}

/*
 * The first time that a process with RDPMC comes to a CPU, Linux zeroes the
 * counters that perf has used there. Let that process be pmk, not the program.
 */
int pmk_markers_settle(const struct pmk_markers *markers)
{
	long nr_cpus = MIN(sysconf(_SC_NPROCESSORS_CONF), CPU_SETSIZE);
	cpu_set_t allowed, one;
	void *page;

	if (markers->access_fd < 0 || sched_getaffinity(0, sizeof(allowed), &allowed))
		return 0;
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, markers->access_fd, 0);
	if (page == MAP_FAILED)
		return pmk_fail(
			"cannot map the perf event that allows RDPMC (%m); raise 'ulimit -l'");
	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		sched_setaffinity(0, sizeof(one), &one);
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
	munmap(page, getpagesize());
	return 0;
}

void pmk_markers_close(struct pmk_markers *markers)
{
	if (markers->ring) {
		markers->ring->enabled = 0;
		munmap(markers->ring, markers->size);
	}
	pmk_closep(&markers->ring_fd);
	pmk_closep(&markers->access_fd);
}

int pmk_markers_qualify(struct pmk_run *run)
{
	run->flags &= ~PMK_SESSION_PLAIN_LOCKS;
	for (unsigned int i = 0; i < run->nr_events; i++) {
		struct pmk_run_event *event = &run->events[i];

		if (!event->probed_types)
			continue;
		event->probed_types = 0;
		free(event->why);
		event->why = strdup(
			event->rule == PMK_RULE_X86_INSTRUCTIONS ?
				"markers cannot see hazards, nor system calls, which this count leaves out" :
				"markers cannot see hazards, such as an SMI");
		if (!event->why)
			return pmk_fail("out of memory");
	}
	return 0;
}
