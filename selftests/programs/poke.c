// SPDX-License-Identifier: GPL-2.0-only
/* Writes 64-bit values to one page of a modelled device: poke PAGE [OFFSET VALUE]... */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "oracle.h"

static int open_or_exit(const char *path)
{
	int fd = open(path, O_RDWR | O_SYNC);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

int main(int argc, char **argv)
{
	char *page;
	int self, i;

	if (argc < 2 || argc % 2)
		errx(2, "usage: poke PAGE [OFFSET VALUE]...");
	if (!lab_present())
		errx(2, "this is only for the lab's devices");
	page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
		    open_or_exit("/dev/mem"), strtol(argv[1], NULL, 0));
	if (page == MAP_FAILED)
		err(1, "mmap");

	/* The model answers only the kernel, so write as a debugger does. */
	self = open_or_exit("/proc/self/mem");
	for (i = 2; i < argc; i += 2) {
		uint64_t value = strtoull(argv[i + 1], NULL, 0);

		if (pwrite(self, &value, sizeof(value), (off_t)page + strtol(argv[i], NULL, 0)) < 0)
			err(1, "offset %s", argv[i]);
	}
	return 0;
}
