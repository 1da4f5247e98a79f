// SPDX-License-Identifier: GPL-2.0-only
/* The test symbolizes itself, so the answers are its own addresses and objdump's. */
#include <kselftest_harness.h>
#include <limits.h>
#include <signal.h>
#include <sys/wait.h>

#include "elf/maps.h"
#include "elf/symbolize.h"

#define PARENT 100
#define CHILD 101

static int map(struct pmk_symbolizer *symbolizer, pid_t pid, const struct pmk_mapping *mapping)
{
	union {
		struct pmk_map_record record;
		char bytes[sizeof(struct pmk_map_record) + PATH_MAX];
	} out = {};

	out.record = (struct pmk_map_record){
		.header = { .type = PMK_RECORD_MAP, .size = sizeof(out), .pid = pid },
		.start = mapping->start,
		.length = mapping->end - mapping->start,
		.offset = mapping->offset,
		.inode = mapping->inode,
	};
	snprintf(out.bytes + sizeof(out.record), PATH_MAX, "%s", mapping->path);
	return pmk_symbolizer_feed(symbolizer, &out.record.header);
}

static int task(struct pmk_symbolizer *symbolizer, enum pmk_record_type type, pid_t pid)
{
	struct pmk_task_record record = {
		.header = { .type = type, .size = sizeof(record), .pid = pid },
		.parent_pid = PARENT,
	};

	return pmk_symbolizer_feed(symbolizer, &record.header);
}

static const char *name_at(struct pmk_symbolizer *symbolizer, pid_t pid, uintptr_t address)
{
	struct pmk_location location;

	pmk_symbolize(symbolizer, pid, address, &location);
	return location.function ? location.function->label : location.path ?: "nothing";
}

TEST(processes)
{
	struct pmk_symbolizer *symbolizer = pmk_symbolizer_new(NULL);
	uintptr_t here = (uintptr_t)pmk_symbolize;
	struct pmk_mapping mapping;
	struct pmk_maps maps;

	ASSERT_EQ(0, pmk_maps_open(&maps, getpid()));
	while (pmk_maps_next(&maps, &mapping))
		ASSERT_EQ(0, mapping.executable ? map(symbolizer, PARENT, &mapping) : 0);
	pmk_maps_close(&maps);

	EXPECT_STREQ("pmk_symbolize", name_at(symbolizer, PARENT, here + 8));
	EXPECT_STREQ("malloc", name_at(symbolizer, PARENT, (uintptr_t)malloc));
	EXPECT_STREQ("nothing", name_at(symbolizer, PARENT, 16));
	EXPECT_STREQ("nothing", name_at(symbolizer, CHILD, here));

	ASSERT_EQ(0, task(symbolizer, PMK_RECORD_FORK, CHILD));
	mapping = (struct pmk_mapping){ .start = here + 4, .end = here + 8, .path = "[vdso]" };
	ASSERT_EQ(0, map(symbolizer, CHILD, &mapping));
	EXPECT_STREQ("pmk_symbolize", name_at(symbolizer, CHILD, here));
	EXPECT_STREQ("[vdso]", name_at(symbolizer, CHILD, here + 4));
	EXPECT_STREQ("pmk_symbolize", name_at(symbolizer, CHILD, here + 8));
	EXPECT_STREQ("pmk_symbolize", name_at(symbolizer, PARENT, here + 4));

	ASSERT_EQ(0, task(symbolizer, PMK_RECORD_EXEC, CHILD));
	EXPECT_STREQ("nothing", name_at(symbolizer, CHILD, here));
	pmk_symbolizer_free(symbolizer);
}

static void append_to(const char *path, const char *text)
{
	FILE *file = fopen(path, "a");

	if (!file || fputs(text, file) < 0 || fclose(file))
		abort();
}

TEST(a_jit_map_grows)
{
	struct pmk_symbolizer *symbolizer = pmk_symbolizer_new(NULL);
	const struct pmk_mapping anonymous = { .start = 0x1000, .end = 0x2000, .path = "" };
	pid_t pid = getpid();
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	unlink(path);
	ASSERT_EQ(0, map(symbolizer, pid, &anonymous));
	EXPECT_STREQ("", name_at(symbolizer, pid, 0x1010));
	append_to(path, "1000 20 old one\r\nnonsense\n0x1020 0x10 unfini");
	EXPECT_STREQ("old one", name_at(symbolizer, pid, 0x1010));
	EXPECT_STRNE("unfini", name_at(symbolizer, pid, 0x1020));
	append_to(path, "shed\n1008 10 new\n");
	EXPECT_STREQ("unfinished", name_at(symbolizer, pid, 0x1020));
	EXPECT_STREQ("new", name_at(symbolizer, pid, 0x1010));
	EXPECT_STRNE("old one", name_at(symbolizer, pid, 0x1000));
	unlink(path);
	pmk_symbolizer_free(symbolizer);
}

/* The model is an array of who owns each address. */
TEST(later_maps_replace_earlier_ones)
{
	struct pmk_symbolizer *symbolizer = pmk_symbolizer_new(NULL);
	unsigned short seed[3] = { 1, 2, 3 };
	uint64_t offsets[300] = {};

	for (uint64_t i = 1; i < 500; i++) {
		struct pmk_mapping mapping = { .start = nrand48(seed) % 256,
					       .offset = 1000 * i,
					       .path = "" };

		mapping.end = mapping.start + nrand48(seed) % 40;
		ASSERT_EQ(0, map(symbolizer, PARENT, &mapping));
		ASSERT_EQ(0, task(symbolizer, PMK_RECORD_FORK, CHILD));
		for (uint64_t address = 0; address < ARRAY_SIZE(offsets); address++) {
			struct pmk_location location;

			if (address >= mapping.start && address < mapping.end)
				offsets[address] = mapping.offset + address - mapping.start;
			pmk_symbolize(symbolizer, i % 2 ? PARENT : CHILD, address, &location);
			ASSERT_EQ(offsets[address], location.offset);
		}
	}
	pmk_symbolizer_free(symbolizer);
}

TEST(stubs_agree_with_objdump)
{
	struct pmk_binary *binary = pmk_binary_open("/proc/self/exe");
	struct pmk_functions *functions;
	unsigned int count = 0;
	char line[2 * PATH_MAX];
	FILE *dump;

	ASSERT_NE(NULL, binary);
	functions = pmk_functions_of(binary);
	snprintf(line, sizeof(line), "objdump -d -j .plt -j .plt.sec -j .plt.got '%s'",
		 binary->path);
	dump = popen(line, "r");
	ASSERT_NE(NULL, dump);

	while (fgets(line, sizeof(line), dump)) {
		char *name, *end = strstr(line, "@plt>:");
		const struct pmk_function *found;

		if (!end)
			continue;
		end[strlen("@plt")] = 0;
		found = pmk_functions_find(functions, strtoull(line, &name, 16) + 4);
		EXPECT_STREQ(name + strlen(" <"), found ? found->label : "nothing");
		count++;
	}
	EXPECT_EQ(0, pclose(dump));
	EXPECT_GT(count, 10);
	pmk_functions_free(functions);
	pmk_binary_close(binary);
}

/* A short-lived process may end between the search for its file and the opening of it. */
TEST(a_located_file_outlives_its_process)
{
	struct pmk_mapping mapping;
	struct pmk_maps maps;
	pid_t child;
	char *path;

	ASSERT_EQ(0, pmk_maps_open(&maps, getpid()));
	ASSERT_TRUE(pmk_maps_find(&maps, (uintptr_t)map, &mapping));
	child = fork();
	while (!child)
		pause();
	path = pmk_mapping_locate(child, &mapping);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	ASSERT_NE(NULL, path);
	EXPECT_EQ(0, access(path, R_OK));
	free(path);
	pmk_maps_close(&maps);
}

TEST_HARNESS_MAIN
