// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux's PMUv3 driver, on the model of the Arm PMU.
 *
 * make test: neoverse
 * make test-all: juno neoverse,deep_idle=1 neoverse@6.1 neoverse@latest
 */
#include <elf.h>
#include <kselftest_harness.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "oracle.h"

/* The guest's time is the host's, however busy that is. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

#ifdef __aarch64__
#define ROUNDS 1000
#define NOPS 64

#define LONG_COUNTER 1
#define USER_ACCESS 2

enum event {
	INSTRUCTIONS = 0x08,
	EXCEPTIONS = 0x09,
	BRANCHES = 0x21,
	LOAD_EXCLUSIVES = 0x6c,
	STORES_PASSED = 0x6d,
	STORES_FAILED = 0x6e,
	SYSTEM_CALLS = 0x82,
	INTERRUPTS = 0x86,
};

typedef void work_fn(uint64_t rounds, uint64_t *data);

/* Each runs its body, a decrement and a branch, once a round. */
#define WORK(name, body)                                                         \
	work_fn name;                                                            \
	__asm__(".pushsection .text; .balign 4096; .global " #name ";" #name ":" \
		"mov x9, x0; 1:" body "; subs x9, x9, #1; b.ne 1b; ret; .popsection")

WORK(store, "str x9, [x1]");
WORK(call_kernel, "mov x8, #173; svc #0");
WORK(fail_then_pass, "clrex; stxr w2, x9, [x1]; 2: ldxr x3, [x1]; stxr w2, x9, [x1]; cbnz w2, 2b");
WORK(read_counter, "mrs x2, pmevcntr0_el0; mrs x3, pmevcntr0_el0; sub x3, x3, x2; str x3, [x1]");
WORK(nops, ".rept 64; nop; .endr");

static uint64_t data;

static int open_event(struct perf_event_attr attr, pid_t pid)
{
	attr.size = sizeof(attr);
	attr.exclude_kernel = 1;
	return syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);
}

static int open_counter(enum event event, unsigned int flags, pid_t pid)
{
	return open_event((struct perf_event_attr){ .type = PERF_TYPE_RAW,
						    .config = event,
						    .config1 = flags },
			  pid);
}

static uint64_t value_of(int fd)
{
	uint64_t value;

	return read(fd, &value, sizeof(value)) == sizeof(value) ? value : UINT64_MAX;
}

static __attribute__((noipa)) uint64_t count_run(int fd, work_fn *work, uint64_t rounds)
{
	uint64_t before = value_of(fd);

	work(rounds, &data);
	return value_of(fd) - before;
}

/* What @rounds more rounds add, which leaves out the way there and back. */
static uint64_t count(enum event event, unsigned int flags, work_fn *work, uint64_t rounds)
{
	int fd = open_counter(event, flags, 0);
	uint64_t added;

	count_run(fd, work, 1);
	added = count_run(fd, work, rounds + 1) - count_run(fd, work, 1);
	close(fd);
	return added;
}

static bool write_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	return file && fputs(text, file) >= 0 && !fclose(file);
}

static bool move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return !sched_setaffinity(0, sizeof(set), &set);
}

FIXTURE(pmu){};

FIXTURE_SETUP(pmu)
{
	if (!lab_present())
		SKIP(return, "needs the lab");
}

FIXTURE_TEARDOWN(pmu)
{
	lab_set("irq_hz=0");
	lab_set("skid=0");
	lab_set("scale=1");
	lab_set("trap_extra=0");
	write_text("/proc/sys/kernel/perf_user_access", "0");
}

TEST_F(pmu, interrupts_add_no_instruction_or_branch)
{
	const uint64_t rounds = 10000000;

	ASSERT_TRUE(lab_set("irq_hz=1000"));
	EXPECT_EQ(3 * rounds, count(INSTRUCTIONS, 0, store, rounds));
	EXPECT_EQ(rounds, count(BRANCHES, 0, store, rounds));
	EXPECT_LT(0, count_run(open_counter(INTERRUPTS, 0, 0), store, rounds));
}

TEST_F(pmu, a_system_call_is_an_instruction_and_an_exception)
{
	EXPECT_EQ(4 * ROUNDS, count(INSTRUCTIONS, 0, call_kernel, ROUNDS));
	EXPECT_EQ(ROUNDS, count(BRANCHES, 0, call_kernel, ROUNDS));
	EXPECT_EQ(ROUNDS, count(SYSTEM_CALLS, 0, call_kernel, ROUNDS));
	EXPECT_LE(ROUNDS, count_run(open_counter(EXCEPTIONS, 0, 0), call_kernel, ROUNDS));
}

/* An interrupt may spoil a pair, which is then tried again. */
TEST_F(pmu, exclusives_pass_and_fail)
{
	EXPECT_EQ(ROUNDS, count(STORES_PASSED, 0, fail_then_pass, ROUNDS));
	EXPECT_EQ(1, (count(STORES_FAILED, 0, fail_then_pass, ROUNDS) + 10) / ROUNDS);
	EXPECT_EQ(1, (count(LOAD_EXCLUSIVES, 0, fail_then_pass, ROUNDS) + 10) / ROUNDS);
}

TEST_F(pmu, counts_pass_32_bits_by_interrupt_and_by_chain)
{
	const uint64_t rounds = 5000000;

	ASSERT_TRUE(lab_set("scale=1000"));
	EXPECT_EQ(3000 * rounds, count(INSTRUCTIONS, 0, store, rounds));
	EXPECT_EQ(3000 * rounds, count(INSTRUCTIONS, LONG_COUNTER, store, rounds));
}

TEST_F(pmu, breakpoints_and_watchpoints_repeat_nothing)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT, .bp_len = 4 };
	const uintptr_t body = (uintptr_t)store + 4;
	int points[3];

	for (int i = 0; i < 3; i++) {
		/* On the decrement, on the branch, and on the data. */
		attr.bp_type = i < 2 ? HW_BREAKPOINT_X : HW_BREAKPOINT_W;
		attr.bp_addr = i < 2 ? body + 4 * (i + 1) : (uintptr_t)&data;
		points[i] = open_event(attr, 0);
		ASSERT_LE(0, points[i]);
	}
	EXPECT_EQ(3 * ROUNDS, count(INSTRUCTIONS, 0, store, ROUNDS));
	EXPECT_EQ(ROUNDS, count(BRANCHES, 0, store, ROUNDS));
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(2 * (ROUNDS + 3), value_of(points[i]));

	ASSERT_TRUE(lab_set("trap_extra=100"));
	EXPECT_LE(303 * ROUNDS, count_run(open_counter(INSTRUCTIONS, 0, 0), store, ROUNDS));
}

TEST_F_SIGNAL(pmu, a_program_may_not_read_a_counter_unasked, SIGILL)
{
	read_counter(1, &data);
}

TEST_F(pmu, a_program_reads_its_own_counter)
{
	ASSERT_TRUE(write_text("/proc/sys/kernel/perf_user_access", "1"));
	ASSERT_LE(0, open_counter(INSTRUCTIONS, USER_ACCESS, 0));
	read_counter(1, &data);
	EXPECT_EQ(1, data);
}

static uint64_t pc_of(pid_t child)
{
	struct user_regs_struct regs = { 0 };

	ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){ &regs, sizeof(regs) });
	return regs.pc;
}

/*
 * The model skips a counter's MRS, which must be one step all the same. After a
 * system call, Linux stops twice at one address.
 */
TEST_F(pmu, each_single_step_is_one_instruction)
{
	uint64_t steps = 0;
	int status, fd;
	pid_t child;

	ASSERT_TRUE(write_text("/proc/sys/kernel/perf_user_access", "1"));
	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
		read_counter(10, &data);
		call_kernel(10, &data);
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	fd = open_counter(INSTRUCTIONS, USER_ACCESS, child);
	do {
		uint64_t before = pc_of(child);

		ASSERT_EQ(0, ptrace(PTRACE_SINGLESTEP, child, 0, 0));
		ASSERT_EQ(child, waitpid(child, &status, 0));
		steps += pc_of(child) != before;
	} while (WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
	EXPECT_EQ(0, status);
	EXPECT_EQ(steps, value_of(fd));
}

/* The instructions that ran from each overflow to its sample, at the least. */
static uint64_t least_skid(void)
{
	const uint64_t period = 100003, samples = 10;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.config = INSTRUCTIONS,
		.sample_period = period,
		.sample_type = PERF_SAMPLE_READ,
	};
	const size_t page = getpagesize();
	int fd = open_event(attr, 0);
	char *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	const struct {
		struct perf_event_header header;
		uint64_t value;
	} *sample = (void *)(ring + page);
	uint64_t least = UINT64_MAX;

	nops((samples + 1) * period / NOPS, NULL);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	for (uint64_t i = 0; i < samples; i++) {
		if (sample[i].header.type != PERF_RECORD_SAMPLE)
			return UINT64_MAX;
		least = sample[i].value % period < least ? sample[i].value % period : least;
	}
	return least;
}

/* An interrupt is taken between blocks, and a round is one. */
TEST_F(pmu, the_overflow_interrupt_skids)
{
	EXPECT_GT(NOPS + 2, least_skid());
	ASSERT_TRUE(lab_set("skid=1000"));
	EXPECT_EQ(1, least_skid() / 1000);
}

TEST_F(pmu, counting_goes_on_after_power_down)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";

	ASSERT_TRUE(write_text(online, "0"));
	ASSERT_TRUE(write_text(online, "1"));
	ASSERT_TRUE(move_to(1));
	usleep(100000);
	EXPECT_EQ(3 * ROUNDS, count(INSTRUCTIONS, 0, store, ROUNDS));
}
#else
TEST(pmu)
{
	SKIP(return, "needs an Arm machine");
}
#endif

TEST_HARNESS_MAIN
