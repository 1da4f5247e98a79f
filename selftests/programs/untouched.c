// SPDX-License-Identifier: GPL-2.0-only
/*
 * Looks at itself from inside "inspect", and fails if a tool has changed it.
 * In the lab, it also prints the user-mode instructions of a call of "empty".
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "oracle.h"

extern const char __executable_start[], etext[];

/* Software breakpoints and patched jumps make the code differ from the file's. */
static int compare_code(struct dl_phdr_info *program, size_t size, void *unused)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	for (int i = 0; i < program->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &program->dlpi_phdr[i];
		ssize_t length = segment->p_filesz;
		char *on_disk;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		on_disk = malloc(length);
		if (!on_disk || pread(fd, on_disk, length, segment->p_offset) != length)
			err(2, "cannot read the program");
		if (memcmp(on_disk, (void *)(program->dlpi_addr + segment->p_vaddr), length))
			errx(1, "the code was changed");
		free(on_disk);
	}
	close(fd);
	return 1;
}

static void refuse_line(const char *path, const char *text, const char *complaint)
{
	FILE *file = fopen(path, "r");
	char line[4096];

	if (!file)
		err(2, "%s", path);
	while (fgets(line, sizeof(line), file))
		if (strstr(line, text))
			errx(1, "%s", complaint);
	fclose(file);
}

__attribute__((noipa)) void inspect(void)
{
	const char *caller = __builtin_extract_return_addr(__builtin_return_address(0));

	if (caller < __executable_start || caller >= etext)
		errx(1, "the return address was changed");
	dl_iterate_phdr(compare_code, NULL);
	refuse_line("/proc/self/maps", "[uprobes", "a trampoline was mapped");
	refuse_line("/proc/self/maps", "libpmk", "a library was loaded");
}

__attribute__((noipa)) void empty(void)
{
}

/* The oracle counts for a CPU, so take the least: no other task ran then. */
static uint64_t cost_of_empty(void)
{
	uint64_t least = UINT64_MAX;
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here))
		err(2, "sched_setaffinity");
	for (int i = 0; i < 100; i++) {
		uint64_t before = lab_user_instructions(), cost;

		empty();
		cost = lab_user_instructions() - before;
		least = MIN(least, cost);
	}
	return least;
}

int main(void)
{
	for (int i = 0; i < 3; i++)
		inspect();
	if (lab_present())
		printf("%" PRIu64 "\n", cost_of_empty());
	return 0;
}
