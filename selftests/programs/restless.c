// SPDX-License-Identifier: GPL-2.0-only
/*
 * restless SCENARIO [NUMBER]
 *
 * Things that a code cache could get wrong. Each scenario calls work(), which
 * does the same each time for the same argument, and prints what it has found.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define PAGE 65536
#define NR_THREADS 4
#define ROUNDS 20
#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)

static long number;
static volatile unsigned long table[8];
static volatile unsigned long nr_signals, nr_strays;
static volatile int signal_to_send;

static APART unsigned long twice(unsigned long value)
{
	return 2 * value + table[value % 8];
}

static APART unsigned long thrice(unsigned long value)
{
	return value & 4 ? 3 * value + 1 : twice(value) ^ 5;
}

APART unsigned long work(long rounds)
{
	static unsigned long (*const volatile steps[])(unsigned long) = { twice, thrice };
	unsigned long sum = 1;

	syscall(SYS_tgkill, getpid(), gettid(), signal_to_send);
	for (long i = 0; i < rounds; i++) {
		sum += steps[i & 1](sum) + thrice(i);
		if (!(i & 1023))
			getppid();
	}
	return sum;
}

static void plain(void)
{
	printf("%lu\n", work(number));
}

/* It has no branch, so each signal costs the same. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
	extern const char __executable_start[], etext[];
	const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#ifdef __x86_64__
	uintptr_t pc = machine->gregs[REG_RIP];
#else
	uintptr_t pc = machine->pc;
#endif
	uintptr_t in_program = pc - (uintptr_t)__executable_start;
	uintptr_t from_libc = pc - (uintptr_t)getppid + (4 << 20);

	nr_signals++;
	nr_strays += (in_program >= (uintptr_t)(etext - __executable_start)) &
		     (from_libc > 8 << 20);
}

static void catch_alarms(void)
{
	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_sigaction = on_signal,
				       .sa_flags = SA_SIGINFO | SA_RESTART },
		  NULL);
}

static void one_signal(void)
{
	catch_alarms();
	signal_to_send = SIGALRM;
	plain();
}

static void *pester(void *thread)
{
	for (unsigned long sent = 0;; sent++) {
		pthread_kill(*(pthread_t *)thread, SIGALRM);
		while (nr_signals <= sent)
			usleep(20);
		usleep(20);
	}
	return NULL;
}

/* Works until NUMBER signals have come, at any instruction. */
static void weather(long rounds)
{
	unsigned long expected = work(rounds);
	static pthread_t self, other;

	self = pthread_self();
	catch_alarms();
	pthread_create(&other, NULL, pester, &self);
	while (nr_signals < (unsigned long)number)
		if (work(rounds) != expected)
			errx(1, "the sum has changed");
	printf("%lu strays\n", nr_strays);
}

static void storm(void)
{
	weather(3000);
}

static void squall(void)
{
	weather(3);
}

/* Writes a function that returns @value after @nops of nothing. */
static size_t write_function(void *code, unsigned int nops, unsigned int value)
{
#ifdef __x86_64__
	memset(code, 0x90, nops);
	memcpy((char *)code + nops, (uint8_t[]){ 0xb8, value, 0, 0, 0, 0xc3 }, 6);
	return nops + 6;
#else
	uint32_t *words = code;

	for (unsigned int i = 0; i < nops; i++)
		words[i] = 0xd503201f;
	words[nops] = 0x52800000 | value << 5;
	words[nops + 1] = 0xd65f03c0;
	return 4 * (nops + 2);
#endif
}

enum rewrite {
	IN_PLACE,
	BY_MPROTECT,
	BY_MMAP,
	BY_ALIAS,
	BY_FILE,
	BY_PROC
};

/* After an SVE store, as in memcpy(), QEMU drops only the translations of the first byte. */
static void copy_code(volatile char *code, const char *bytes, size_t size)
{
	while (size--)
		*code++ = *bytes++;
}

static void rewrite(enum rewrite how, char *code, int fd, unsigned int round)
{
	_Alignas(8) char bytes[128];
	size_t size = write_function(bytes, round % 7, round);

	if (how == BY_MMAP)
		mmap(code, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	if (how == BY_MPROTECT)
		mprotect(code, PAGE, PROT_READ | PROT_WRITE);
	if (how < BY_ALIAS)
		copy_code(code, bytes, size);
	else if (pwrite(fd, bytes, size, how == BY_PROC ? (off_t)code : 0) < 0)
		err(1, "pwrite");
	if (how == BY_MPROTECT || how == BY_MMAP)
		mprotect(code, PAGE, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(code, code + size);
}

APART unsigned int call_code(void *code)
{
	return ((unsigned int (*)(void))code)();
}

static pthread_barrier_t barrier;

static void *call_each_version(void *code)
{
	for (unsigned int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&barrier);
		if (call_code(code) != round)
			errx(1, "another thread ran old code");
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

/* Two threads call each version of a function, which is rewritten in way NUMBER. */
static void jit(void)
{
	enum rewrite how = number;
	int fd = how == BY_ALIAS ? memfd_create("code", 0) :
		 how == BY_FILE	 ? open("code", O_RDWR | O_CREAT, 0700) :
				   -1;
	pthread_t other;
	char *code;

	if (fd >= 0 && ftruncate(fd, PAGE))
		err(1, "ftruncate");
	code = mmap(NULL, PAGE, how == IN_PLACE ? RWX : PROT_READ | PROT_EXEC,
		    (how == BY_ALIAS ? MAP_SHARED : MAP_PRIVATE) | (fd < 0 ? MAP_ANONYMOUS : 0), fd,
		    0);
	if (how == BY_PROC)
		fd = open("/proc/self/mem", O_RDWR);

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&other, NULL, call_each_version, code);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		rewrite(how, code, fd, round);
		pthread_barrier_wait(&barrier);
		printf("%u ", call_code(code));
		pthread_barrier_wait(&barrier);
	}
	pthread_join(other, NULL);
	putchar('\n');
}

static char *map_code_file(void)
{
	int fd = open("code", O_RDONLY);
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (code == MAP_FAILED)
		err(1, "code");
	close(fd);
	return code;
}

/* Writes version NUMBER of a function to the file "code". */
static void write_code_file(void)
{
	_Alignas(8) char bytes[128];
	size_t size = write_function(bytes, number % 7, number);
	int fd = open("code", O_WRONLY | O_CREAT, 0700);

	if (ftruncate(fd, PAGE) || write(fd, bytes, size) < 0)
		err(1, "code");
	close(fd);
}

/* Calls each version of a function that a child writes: to its file, or with NUMBER 1, to /proc. */
static void patched_by_child(void)
{
	bool by_proc = number;
	char *code, memory[32];

	snprintf(memory, sizeof(memory), "/proc/%d/mem", getpid());
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	code = map_code_file();
	for (number = 0; number < ROUNDS; number++) {
		if (!fork()) {
			if (by_proc)
				rewrite(BY_PROC, code, open(memory, O_RDWR), number);
			else
				write_code_file();
			_exit(0);
		}
		wait(NULL);
		__builtin___clear_cache(code, code + 128);
		printf("%u ", call_code(code));
	}
	putchar('\n');
}

/* Prints where it is, and calls it after each line of input. */
static void call_on_request(char *code)
{
	printf("%d %lu\n", getpid(), (unsigned long)code);
	do {
		__builtin___clear_cache(code, code + 128);
		printf("%u\n", call_code(code));
		fflush(stdout);
	} while (getchar() != EOF);
}

static void serve_file(void)
{
	call_on_request(map_code_file());
}

static void serve_memory(void)
{
	char *code = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	rewrite(BY_MPROTECT, code, -1, number);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	call_on_request(code);
}

#ifdef __x86_64__
/* One instruction turns the next from a NOP to a jump and back, and one changes the next's operand. */
static void modify_next(void)
{
	static const uint8_t bytes[] = { 0x66, 0x81, 0x35, 0,	 0,    0, 0,   0x8d,
					 0x90, 0x66, 0x90, 0xfe, 0x05, 1, 0,   0,
					 0,    0xb8, 0,	   0,	 0,    0, 0xc3 };
	void *code = mmap(NULL, PAGE, RWX, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, bytes, sizeof(bytes));
	for (unsigned int round = 0; round < ROUNDS; round++)
		printf("%u ", call_code(code));
	putchar('\n');
}
#endif

static void *work_often(void *sum)
{
	for (unsigned int round = 0; round < ROUNDS; round++)
		*(unsigned long *)sum += work(number);
	return NULL;
}

static void threads(void)
{
	unsigned long sums[NR_THREADS] = {};
	pthread_t ids[NR_THREADS];
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (unsigned int generation = 0; generation < 2; generation++) {
		for (unsigned int i = 0; i < NR_THREADS; i++)
			pthread_create(&ids[i], NULL, work_often, &sums[i]);
		for (unsigned int i = 0; i < NR_THREADS; i++)
			pthread_join(ids[i], NULL);
	}
	for (unsigned int i = 0; i < NR_THREADS; i++)
		printf("%lu\n", sums[i]);
}

/* Calls @visit, if given, on each mapping that is a cache's. Returns how many there are. */
static unsigned int find_caches(void (*visit)(void *start, size_t size))
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned int count = 0;
	char line[512], *at;

	while (fgets(line, sizeof(line), maps)) {
		uintptr_t start = strtoul(line, &at, 16), end = strtoul(at + 1, NULL, 16);

		if (!strstr(line, "/memfd:pmk"))
			continue;
		count++;
		if (visit)
			visit((void *)start, end - start);
	}
	fclose(maps);
	return count;
}

static void children(void)
{
	static char *const argv[] = { "/proc/self/exe", "plain", "2", NULL };
	pid_t pid;

	for (unsigned int round = 0; round < ROUNDS; round++) {
		if (round & 1) {
			posix_spawn(&pid, argv[0], NULL, NULL, argv, environ);
		} else if (!fork()) {
			work(2);
			_exit(0);
		}
		wait(NULL);
	}
	if (find_caches(NULL) > 2)
		errx(1, "the children have left their caches behind");
}

static void lay_over(void *start, size_t size)
{
	if (mmap(start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != start)
		err(1, "mmap");
}

static void trample(void)
{
	plain();
	find_caches(lay_over);
	plain();
}

static void lock_memory(void)
{
	struct rusage usage;

	plain();
	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		warn("mlockall");
	plain();
	getrusage(RUSAGE_SELF, &usage);
	printf("%s\n", usage.ru_maxrss > 64 << 10 ? "swollen" : "small");
}

static void limit_memory(void)
{
	plain();
	setrlimit(RLIMIT_AS, &(struct rlimit){ 64 << 20, 64 << 20 });
	printf("%d\n",
	       mmap(NULL, 32 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	plain();
}

static void filter(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_memfd_create, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }))
		err(1, "seccomp");
	plain();
}

static void short_passes(void)
{
	unsigned long sum = 0;

	for (long i = 0; i < number; i++)
		sum += thrice(i);
	printf("%lu\n", sum);
}

static void *work_for_ever(void *expected)
{
	while (work(3000) == *(unsigned long *)expected)
		;
	errx(1, "the sum has changed");
}

/* Works in several threads until its input ends. */
static void serve(void)
{
	static unsigned long expected;
	pthread_t id;

	expected = work(3000);
	for (unsigned int i = 0; i < 2; i++)
		pthread_create(&id, NULL, work_for_ever, &expected);
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	printf("%u caches\n", find_caches(NULL));
}

static const struct {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "plain", plain },
	{ "one_signal", one_signal },
	{ "storm", storm },
	{ "squall", squall },
	{ "jit", jit },
	{ "write_code", write_code_file },
	{ "patched_by_child", patched_by_child },
	{ "serve_file", serve_file },
	{ "serve_memory", serve_memory },
#ifdef __x86_64__
	{ "modify_next", modify_next },
#endif
	{ "threads", threads },
	{ "children", children },
	{ "trample", trample },
	{ "lock_memory", lock_memory },
	{ "limit_memory", limit_memory },
	{ "filter", filter },
	{ "short_passes", short_passes },
	{ "serve", serve },
};

int main(int argc, char **argv)
{
	number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run();
			return 0;
		}
	}
	errx(2, "usage: restless SCENARIO [NUMBER]");
}
