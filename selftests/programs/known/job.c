// SPDX-License-Identifier: GPL-2.0-only
/* What each scenario needs before its region runs. */
#include <err.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "job.h"
#include "known.h"

#define KERNEL_SA_RESTORER 0x04000000
#define LONGEST_RUN 2000

#ifdef __x86_64__
_Static_assert(offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]) == UCONTEXT_PC, "the PC moved");
#else
_Static_assert(offsetof(ucontext_t, uc_mcontext.pc) == UCONTEXT_PC, "the PC moved");
#endif
_Static_assert(sizeof(cpu_set_t) == CPU_MASK_SIZE && SIGUSR1 == KNOWN_SIGNAL, "see known.h");

extern const struct code straight_code, loop_head_code, loop_code, wide_code, runs_code, calls_code,
	faults_code, syscalls_code, signals_code, illegal_code, strings_code, sleep_code,
	migrate_code, handshake_code, own_counter_code, contended_code, float_code;

void just_return(void);
void skip_instruction(void);
void restorer(void);

/* Here ROUNDS is the number of branches, which random runs make up. */
static void prepare_runs(struct job *job)
{
	uint64_t left = job->rounds - job->code->once.branches;
	uint32_t *lengths;

	if (job->rounds < job->code->once.branches + 2)
		errx(2, "too few branches");
	lengths = calloc(left / 2, sizeof(*lengths));
	if (!lengths)
		err(1, "calloc");
	srandom(1);
	for (job->rounds = 0; left; job->rounds++) {
		uint64_t draw = random();
		uint32_t length = left <= LONGEST_RUN + 2 ? left - 1 : 1 + draw % LONGEST_RUN;

		lengths[job->rounds] = length;
		job->inner_rounds += length;
		left -= length + 1;
	}
	job->data = lengths;
}

static void prepare_fresh_pages(struct job *job)
{
	size_t size;

	job->data_per_pass = (job->rounds + 2) * STRIDE;
	size = job->data_per_pass * job->passes;
	job->data = mmap(NULL, size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (job->data == MAP_FAILED)
		err(1, "mmap");
	madvise(job->data, size, MADV_NOHUGEPAGE);
}

/* The C library would supply a restorer of its own, of unknown length. */
static void handle(int number, void (*handler)(void))
{
	struct {
		void (*handler)(void);
		unsigned long flags;
		void (*restorer)(void);
		uint64_t mask;
	} action = { handler, SA_SIGINFO | KERNEL_SA_RESTORER, restorer, 0 };

	if (syscall(__NR_rt_sigaction, number, &action, NULL, sizeof(action.mask)))
		err(1, "rt_sigaction");
}

static void prepare_signals(struct job *job)
{
	static pid_t self;

	self = getpid();
	job->data = &self;
	handle(KNOWN_SIGNAL, just_return);
	handle(SIGILL, skip_instruction);
}

static void prepare_sleep(struct job *job)
{
	static struct timespec nap = { .tv_nsec = 20000000 };

	job->data = &nap;
}

/* To the first CPU and back to the last, which on a hybrid differ in type. */
static void prepare_migration(struct job *job)
{
	static cpu_set_t masks[2];
	int first = -1, last = -1;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "sched_getaffinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed)) {
			first = first < 0 ? cpu : first;
			last = cpu;
		}
	}
	CPU_SET(first, &masks[0]);
	CPU_SET(last, &masks[1]);
	if (sched_setaffinity(0, sizeof(masks[1]), &masks[1]))
		err(1, "sched_setaffinity");
	job->data = masks;
}

static void prepare_handshake(struct job *job)
{
	static char byte = '\n';

	job->data = &byte;
}

static void prepare_own_counter(struct job *job)
{
	static struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = true,
	};
#ifdef __x86_64__
	static int fd;

	fd = (int)syscall(__NR_perf_event_open, &attr, 0, -1, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	job->data = &fd;
#else
	attr.config1 = 2; /* "rdpmc" */
	job->data = &attr;
#endif
}

static void *contend(void *word)
{
	for (;;)
		atomic_fetch_add((atomic_ulong *)word, 1);
	return NULL;
}

static void prepare_contention(struct job *job)
{
	static atomic_ulong word;
	pthread_t rival;

	if (pthread_create(&rival, NULL, contend, &word))
		errx(1, "cannot start a thread");
	while (!atomic_load(&word))
		sched_yield();
	job->data = &word;
}

static const struct scenario {
	const char *name;
	const struct code *code;
	void (*prepare)(struct job *job);
} scenarios[] = {
	{ "straight", &straight_code, NULL },
	{ "loop_head", &loop_head_code, NULL },
	{ "loop", &loop_code, NULL },
	{ "wide", &wide_code, NULL },
	{ "runs", &runs_code, prepare_runs },
	{ "calls", &calls_code, NULL },
	{ "faults", &faults_code, prepare_fresh_pages },
	{ "syscalls", &syscalls_code, NULL },
	{ "signals", &signals_code, prepare_signals },
	{ "illegal", &illegal_code, prepare_signals },
	{ "strings", &strings_code, prepare_fresh_pages },
	{ "sleep", &sleep_code, prepare_sleep },
	{ "migrate", &migrate_code, prepare_migration },
	{ "handshake", &handshake_code, prepare_handshake },
	{ "own_counter", &own_counter_code, prepare_own_counter },
	{ "contended", &contended_code, prepare_contention },
	{ "float", &float_code, NULL },
	{},
};

bool job_prepare(struct job *job, const char *name)
{
	const struct scenario *scenario = scenarios;

	while (scenario->name && strcmp(scenario->name, name))
		scenario++;
	job->code = scenario->code;
	if (scenario->prepare)
		scenario->prepare(job);
	return job->code;
}

struct counts job_answer(const struct job *job)
{
	const struct counts *each = &job->code->each;
	struct counts sum = job->code->once;

	sum.instructions += job->rounds * each->instructions + 2 * job->inner_rounds;
	sum.branches += job->rounds * each->branches + job->inner_rounds;
	sum.conditional += job->rounds * each->conditional + job->inner_rounds;
	return sum;
}
