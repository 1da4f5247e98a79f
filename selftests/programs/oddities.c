// SPDX-License-Identifier: GPL-2.0-only
/*
 * oddities SCENARIO
 *
 * Instructions that enter the kernel in unusual ways, or look as if they did.
 * It fails unless it got the signals and the results that it gets alone.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "oddities/truth.h"

#define CALLS 3
#define CPUID_7_ECX_UMIP (1 << 2)
#ifdef __x86_64__
#define POPS_TO_RETURN 1
#else
#define POPS_TO_RETURN 0
#endif

#define MAX_ABORTS 100

/* count_signal(), and the two instructions that return from a signal. */
#ifdef __x86_64__
#define HANDLER 4
#else
#define HANDLER 7
#endif

void count_signal(int signal);
void jumps_back(long odd);
long two_syscalls(void);
bool restartable(void *sequence_pointer, int *word);
void breakpoints(void);
void debug_trap(void);
void far_return(void);
void interrupt_return(void);
void own_steps(void);
void table_register(void);
void probed_outer(void);

extern long signals;

static void call(void (*function)(void), long instructions, long traps)
{
	signal(SIGTRAP, count_signal);
	for (int i = 0; i < CALLS; i++) {
		function();
		returned(instructions + traps * HANDLER);
	}
	if (signals != CALLS * traps)
		errx(1, "%ld signals, not %ld", signals, CALLS * traps);
}

/* The filter passes every call but getppid(). */
static void call_filtered(unsigned int action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	signal(SIGSYS, count_signal);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		err(1, "seccomp");
	for (int i = 0; i < CALLS; i++) {
		signals = 0;
		if ((two_syscalls() == -EPERM) != (action == (SECCOMP_RET_ERRNO | EPERM)) ||
		    signals != (action == SECCOMP_RET_TRAP))
			errx(1, "the filter did not act");
		returned(5 + signals * HANDLER);
	}
}

static void filter_allows(void)
{
	call_filtered(SECCOMP_RET_ALLOW);
}

static void filter_denies(void)
{
	call_filtered(SECCOMP_RET_ERRNO | EPERM);
}

static void filter_traps(void)
{
	call_filtered(SECCOMP_RET_TRAP);
}

static void *sequence_pointer(void)
{
	if (!__rseq_size)
		errx(1, "the C library has registered no restartable sequences");
	return (char *)__builtin_thread_pointer() + __rseq_offset + offsetof(struct rseq, rseq_cs);
}

/* A fault's signal aborts the sequence. The passes run from "aborted" to "aborted_end". */
static void sequence_aborts(void)
{
	int *word = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	signal(SIGSEGV, count_signal);
	for (int i = 0; i < CALLS; i++) {
		if (!restartable(sequence_pointer(), word))
			errx(1, "the sequence was not aborted");
		returned(2);
	}
}

struct slow_memory {
	int faults;
	pid_t sleeper;
};

static bool is_asleep(pid_t tid)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	file = fopen(path, "r");
	if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
		err(1, "%s", path);
	fclose(file);
	return state == 'S';
}

static void *fill_pages(void *argument)
{
	const struct slow_memory *memory = argument;
	struct uffdio_zeropage fill = { .range.len = getpagesize() };
	struct uffd_msg fault;

	while (read(memory->faults, &fault, sizeof(fault)) == sizeof(fault)) {
		do
			usleep(1000);
		while (!is_asleep(memory->sleeper));
		fill.range.start = fault.arg.pagefault.address;
		ioctl(memory->faults, UFFDIO_ZEROPAGE, &fill);
	}
	return NULL;
}

/* With no signal: the thread sleeps in a page fault, and wakes at "aborted". */
static void sequence_sleeps(void)
{
	static struct slow_memory memory;
	size_t page = getpagesize();
	char *pages = mmap(NULL, CALLS * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	struct uffdio_register watch = { .range = { (uintptr_t)pages, CALLS * page },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffdio_api api = { .api = UFFD_API };
	pthread_t filler;

	/* Only root may do without the flag, which Linux 5.10 lacks. */
	memory.faults = syscall(SYS_userfaultfd, geteuid() ? UFFD_USER_MODE_ONLY : 0);
	memory.sleeper = gettid();
	if (ioctl(memory.faults, UFFDIO_API, &api) ||
	    ioctl(memory.faults, UFFDIO_REGISTER, &watch) ||
	    pthread_create(&filler, NULL, fill_pages, &memory))
		err(1, "userfaultfd");
	for (int i = 0; i < CALLS; i++) {
		if (!restartable(sequence_pointer(), (int *)(pages + i * page)))
			errx(1, "the sequence was not aborted");
		returned(2);
	}
}

/* Its users try again until it commits, so an engine that always aborts it hangs them. */
static void sequence_commits(void)
{
	int word, aborts = 0;

	while (restartable(sequence_pointer(), &word))
		if (++aborts == MAX_ABORTS)
			errx(1, "the sequence never commits");
	/* Where an abort struck is unknown. */
	while (aborts--)
		printf("    any instructions\n");
	returned(5);
}

/* From one place, with no call in between that would show a frame to be gone. */
static void returns_by_jump(void)
{
	for (volatile long i = 0; i < 4; i++)
		jumps_back(i);
	for (int i = 0; i < 4; i++)
		returned(3 + i % 2 * POPS_TO_RETURN);
}

static void probed(void)
{
	call(probed_outer, 8, 0);
}

#ifdef __x86_64__
static void int3(void)
{
	call(breakpoints, 4, 2);
}

static void int1(void)
{
	call(debug_trap, 3, 1);
}

static void lret(void)
{
	call(far_return, 5, 0);
}

static void iret(void)
{
	call(interrupt_return, 10, 0);
}

static void trap_flag(void)
{
	call(own_steps, 9, 4);
}

/* Under UMIP it faults and the kernel emulates it, so it never retires. */
static void sldt(void)
{
	unsigned int eax, ebx, ecx = 0, edx;

	__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
	call(table_register, ecx & CPUID_7_ECX_UMIP ? 2 : 3, 0);
}
#endif

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "filter_allows", filter_allows },
						     { "filter_denies", filter_denies },
						     { "filter_traps", filter_traps },
						     { "sequence_aborts", sequence_aborts },
						     { "sequence_sleeps", sequence_sleeps },
						     { "sequence_commits", sequence_commits },
						     { "probed", probed },
						     { "returns_by_jump", returns_by_jump },
#ifdef __x86_64__
						     { "int3", int3 },
						     { "int1", int1 },
						     { "lret", lret },
						     { "iret", iret },
						     { "trap_flag", trap_flag },
						     { "sldt", sldt },
#endif
						     {} };

	return run_scenario(scenarios, argc, argv);
}
