// SPDX-License-Identifier: GPL-2.0-only
/*
 * make test: host neoverse
 */
#include "contention/spin.h"

#include <kselftest_harness.h>

/* Judges the instruction at label 9 of some assembly. */
#define CLASSIFY(text)                                                            \
	({                                                                        \
		const uint8_t *start, *at, *end;                                  \
		asm(".pushsection .rodata\n.balign 4\n7:\n" text                  \
		    "\n8:\n.popsection\n" ADDRESS("%0", "7b") ADDRESS("%1", "9b") \
			    ADDRESS("%2", "8b")                                   \
		    : "=r"(start), "=r"(at), "=r"(end));                          \
		pmk_spin_classify(start, end - start, at - start);                \
	})

#define EXPECT_SPIN(kind, text)                      \
	do {                                         \
		enum pmk_spin spin = CLASSIFY(text); \
		EXPECT_EQ(PMK_SPIN_##kind, spin);    \
	} while (0)

#ifdef __x86_64__

#define ADDRESS(to, label) "lea " label "(%%rip), " to "\n"

TEST(waiting_loops_spin)
{
	EXPECT_SPIN(WAITING, "1: pause; 9: cmpl $0, (%%rdi); jne 1b; ret");
	EXPECT_SPIN(WAITING, "1: mov (%%rdi), %%eax; 9: test %%eax, %%eax; jne 1b; ret");
	EXPECT_SPIN(WAITING, "9: movzwl 2(%%rdi), %%eax; cmp %%ax, %%dx; jne 9b; ret");
	EXPECT_SPIN(WAITING,
		    "9: mov -8(%%rbp), %%rax; mov (%%rax), %%eax; test %%eax, %%eax; jne 9b");
	EXPECT_SPIN(WAITING, "1: pause; 9: dec %%ecx; jnz 1b; ret");
	EXPECT_SPIN(WAITING, "9: xchg %%eax, (%%rdi); test %%eax, %%eax; jne 9b; ret");
	EXPECT_SPIN(WAITING, "9: xor %%eax, %%eax; lock cmpxchg %%edx, (%%rdi); jne 9b; ret");
	EXPECT_SPIN(RETRYING, "1: pause; 9: xchg %%eax, (%%rdi); test %%eax, %%eax; jne 1b; ret");
}

TEST(taking_a_lock_that_looks_free_is_no_spinning)
{
	EXPECT_SPIN(
		NONE,
		"0: lock decl (%%rdi); 9: jne 1f; ret; 1: pause; cmpl $0, (%%rdi); jg 0b; jmp 1b");
	EXPECT_SPIN(
		WAITING,
		"0: lock decl (%%rdi); jne 1f; ret; 1: pause; 9: cmpl $0, (%%rdi); jg 0b; jmp 1b");
}

TEST(loops_that_get_somewhere_do_not_spin)
{
	EXPECT_SPIN(NONE, "9: dec %%rdi; jnz 9b; ret");
	EXPECT_SPIN(NONE, "9: mov (%%rax), %%rax; test %%rax, %%rax; jne 9b; ret");
	EXPECT_SPIN(NONE, "9: cmpb $0, (%%rdi,%%rax); lea 1(%%rax), %%eax; jne 9b; ret");
	EXPECT_SPIN(NONE, "9: mov %%r8, %%rsi; mov (%%rsi), %%r8d; test %%esi, %%esi; jne 9b; ret");
	EXPECT_SPIN(NONE, "9: addl $1, -4(%%rbp); cmpl $99, -4(%%rbp); jle 9b; ret");
	EXPECT_SPIN(NONE, "9: lock incq (%%rdi); cmpq $0, (%%rsi); je 9b; ret");
	EXPECT_SPIN(NONE, "9: call 7b; cmp (%%rdi), %%rax; jb 9b; ret");
	EXPECT_SPIN(NONE, "9: pause; ret");
	EXPECT_SPIN(NONE, "9: .byte 0xff");
}

#else

#define ADDRESS(to, label) "adrp " to ", " label "\nadd " to ", " to ", :lo12:" label "\n"

TEST(waiting_loops_spin)
{
	EXPECT_SPIN(WAITING, "1: ldr w1, [x0]; 9: cbnz w1, 1b; ret");
	EXPECT_SPIN(WAITING, "9: ldarh w1, [x0]; cmp w1, w2; b.ne 9b; ret");
	EXPECT_SPIN(WAITING, "9: yield; subs x1, x1, #1; b.ne 9b; ret");
	EXPECT_SPIN(WAITING, "9: ldaxr w1, [x0]; cbnz w1, 9b; stxr w1, w2, [x0]; cbnz w1, 9b; ret");
}

TEST(loops_that_get_somewhere_do_not_spin)
{
	EXPECT_SPIN(NONE, "9: subs x0, x0, #1; b.ne 9b; ret");
	EXPECT_SPIN(NONE, "9: ldr x0, [x0]; cbnz x0, 9b; ret");
	EXPECT_SPIN(NONE, "9: ldrb w1, [x0], #1; cbnz w1, 9b; ret");
	EXPECT_SPIN(NONE, "9: ldr w1, [x0]; str w1, [x2]; cbnz w1, 9b; ret");
}

#endif

TEST_HARNESS_MAIN
