// SPDX-License-Identifier: GPL-2.0-only
/*
 * The x86 models retire each instruction once, wherever QEMU restarts it, and
 * leave breakpoints, single steps and flags as silicon would.
 *
 * make test: skylake
 * make test-all: skylake zen4
 */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "oracle.h"

/* The host may be very busy. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

#define PAGE 4096
#define ROUNDS 10000

FIXTURE(lab){};

FIXTURE_SETUP(lab)
{
	cpu_set_t first;

	if (!lab_present())
		SKIP(return, "needs the lab's oracle");
	CPU_ZERO(&first);
	CPU_SET(0, &first);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(first), &first));
	/* The oracle counts all programs on this CPU: let the others come to rest. */
	usleep(200000);
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	ASSERT_TRUE(lab_set("irq_hz=5000"));
}

FIXTURE_TEARDOWN(lab)
{
	lab_set("irq_hz=0");
}

TEST_F(lab, refuses_bad_settings)
{
	EXPECT_FALSE(lab_set("irq=1"));
	EXPECT_FALSE(lab_set("scale=0"));
	EXPECT_FALSE(lab_set("skid=many"));
	EXPECT_FALSE(lab_set("counter_bits=32"));
}

#ifdef __x86_64__
typedef uint64_t routine(uint64_t rounds, void *data);

routine nothing, spin, touch_pages, fill, recurse, rewrite, rewrite_end, read_counter;

/* Each comment gives the instructions before the last return. */
__asm__(".pushsection .text\n"
	".balign 4096\n"
	"nothing: ret\n"
	/* 2 a round */
	"spin: dec %rdi; jnz spin; ret\n"
	".balign 4096\n"
	/* 5 a round */
	"touch_pages: nop; movb $1, (%rsi); add $4096, %rsi; dec %rdi; jnz touch_pages; ret\n"
	/* 3 */
	"fill: mov %rdi, %rcx; mov %rsi, %rdi; rep stosb; ret\n"
	/* 4 a round, less 2; all returns but one go to the return itself */
	"recurse: dec %rdi; jz 1f; call recurse; 1: ret\n"
	/* 4 a round, storing into the block that is running */
	"rewrite: mov %dil, 1f + 1(%rip); 1: mov $0, %al; dec %rdi; jnz rewrite; ret\n"
	"rewrite_end:\n"
	/* 7; returns 1 if the flags outlive the instructions that the model answers */
	"read_counter: mov %edi, %ecx; cmp %edi, %ecx; rdpmc; mov %rbx, %r8; cpuid\n"
	"mov %r8, %rbx; setz %al; ret\n"
	".popsection");

static __attribute__((noipa)) uint64_t retired_around(routine *code, uint64_t rounds, void *data)
{
	uint64_t before = lab_user_instructions();

	code(rounds, data);
	return lab_user_instructions() - before;
}

static uint64_t retired(routine *code, uint64_t rounds, void *data)
{
	return retired_around(code, rounds, data) - retired_around(nothing, 0, NULL);
}

static void *fresh_pages(size_t count)
{
	return mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static int open_event(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.exclude_kernel = 1;
	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

static int open_breakpoint(unsigned int type, const void *address)
{
	return open_event((struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
						    .bp_type = type,
						    .bp_addr = (uintptr_t)address,
						    .bp_len = sizeof(long) });
}

static uint64_t read_event(int fd)
{
	uint64_t count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : UINT64_MAX;
}

TEST_F(lab, interrupted_loop)
{
	EXPECT_EQ(2 * 5000000, retired(spin, 5000000, NULL));
}

TEST_F(lab, page_faults)
{
	EXPECT_EQ(5 * 300, retired(touch_pages, 300, fresh_pages(300)));
}

TEST_F(lab, string_with_faults)
{
	EXPECT_EQ(3, retired(fill, 300 * PAGE, fresh_pages(300)));
}

TEST_F(lab, return_to_itself)
{
	EXPECT_EQ(4 * 1000 - 2, retired(recurse, 1000, NULL));
}

TEST_F(lab, code_that_modifies_itself)
{
	void *copy = fresh_pages(1);

	memcpy(copy, rewrite, (char *)rewrite_end - (char *)rewrite);
	EXPECT_EQ(4 * 200, retired(copy, 200, NULL));
}

TEST_F(lab, watched_store)
{
	char *pages = fresh_pages(10);
	int fd = open_breakpoint(HW_BREAKPOINT_W, pages + 3 * PAGE);

	EXPECT_EQ(5 * 10, retired(touch_pages, 10, pages));
	EXPECT_EQ(1, read_event(fd));
}

TEST_F(lab, watched_call_and_return)
{
	/* Deep in the recursion, and out of reach of the C library. */
	int fd = open_breakpoint(HW_BREAKPOINT_RW, (long *)__builtin_frame_address(0) - 4000);
	uint64_t before = read_event(fd);

	EXPECT_EQ(4 * 5000 - 2, retired(recurse, 5000, NULL));
	EXPECT_EQ(2, read_event(fd) - before);
}

TEST_F(lab, data_breakpoint_then_execute_breakpoint)
{
	int data = open_breakpoint(HW_BREAKPOINT_RW, (long *)__builtin_frame_address(0) - 4000);
	int code = open_breakpoint(HW_BREAKPOINT_X, recurse);
	uint64_t before = read_event(data);

	EXPECT_EQ(4 * 5000 - 2, retired(recurse, 5000, NULL));
	EXPECT_EQ(2, read_event(data) - before);
	EXPECT_EQ(5000, read_event(code));
}

TEST_F(lab, breakpoint_after_code_modifies_itself)
{
	char *copy = fresh_pages(1);
	const int store_size = 7;
	int fd = open_breakpoint(HW_BREAKPOINT_X, copy + store_size);

	memcpy(copy, rewrite, (char *)rewrite_end - (char *)rewrite);
	EXPECT_EQ(4 * 200, retired((routine *)copy, 200, NULL));
	EXPECT_EQ(200, read_event(fd));
}

TEST_F(lab, no_breakpoint_is_lost_or_repeated)
{
	int fd = open_breakpoint(HW_BREAKPOINT_X, spin);

	EXPECT_EQ(2 * ROUNDS, retired(spin, ROUNDS, NULL));
	EXPECT_EQ(ROUNDS, read_event(fd));
}

/* Let this thread use RDPMC; returns the counter's number. */
static uint32_t map_counter(void)
{
	int fd = open_event((struct perf_event_attr){ .config = PERF_COUNT_HW_INSTRUCTIONS });
	struct perf_event_mmap_page *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);

	return page == MAP_FAILED ? UINT32_MAX : page->index - 1;
}

TEST_F(lab, rdpmc_and_cpuid_keep_the_flags)
{
	uint32_t counter = map_counter();

	for (int i = 0; i < ROUNDS / 10; i++) {
		ASSERT_EQ(1, (uint8_t)read_counter(counter, NULL));
		ASSERT_EQ(7, retired(read_counter, counter, NULL));
	}
}

TEST_F(lab, rdpmc_needs_permission)
{
	int status;

	if (!fork())
		_exit((int)read_counter(0, NULL));
	wait(&status);
	EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

/* The steps from a stop before @code to the exit. */
static long count_steps(routine *code)
{
	pid_t child = fork();
	long steps = 0;
	int status;

	if (!child) {
		uint32_t counter = map_counter();

		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		syscall(SYS_kill, getpid(), SIGSTOP);
		retired_around(code, counter, NULL);
		syscall(SYS_exit_group, 0);
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
		steps++;
	}
	return steps;
}

TEST_F(lab, single_steps)
{
	EXPECT_EQ(7, count_steps(read_counter) - count_steps(nothing));
}
#endif

TEST_HARNESS_MAIN
