/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_ARCH_ARM64_H
#define PMK_ARCH_ARM64_H

#include <linux/seccomp.h>
#include <asm/arch_timer.h>
#include <asm/hw_breakpoint.h>

#define PMK_ARCH_CODE_ALIGNMENT 4
/* A watchpoint covers a doubleword, and its control register picks the bytes. */
#define PMK_ARCH_DATA_ALIGNMENT 8
#define PMK_ARCH_CODE_LENGTH 4
#define PMK_ARCH_WATCHES_READS true
/* Every trap comes before its instruction, and comes again until the trigger moves. */
#define PMK_ARCH_STEPS true
#define PMK_ARCH_RELOADS_TRIGGERS false
#define PMK_ARCH_TRIGGER_LIMIT \
	"too few debug registers are free (pmk info has the total): a range takes 1, and a function or a data range 3; measure fewer regions, or stop the debugger or perf that holds some"

/*
 * A function's end is a breakpoint at its return address. The spare trigger
 * is on the call itself, which runs again only if the frame is dead.
 */
#define PMK_ARCH_WATCHES_RETURN false

static inline unsigned int pmk_arch_breakpoints(void)
{
	return get_num_brps();
}

/* A kernel breakpoint could not be ignored: it would trap for ever. */
static inline unsigned long pmk_arch_mask_debug(void)
{
	unsigned long flags = read_sysreg(daif);

	asm volatile("msr daifset, #8" ::: "memory");
	return flags;
}

static inline void pmk_arch_restore_debug(unsigned long flags)
{
	if (!(flags & PSR_D_BIT))
		asm volatile("msr daifclr, #8" ::: "memory");
}

/* A bit for each register of the trigger's kind that is in use; watchpoints from bit 16. */
unsigned long pmk_arch_slots_in_use(const struct pmk_trigger *trigger);

static inline unsigned int pmk_arch_first_slot(unsigned long slots)
{
	return __ffs(slots);
}

void pmk_arch_write_register(const struct pmk_trigger *trigger, unsigned long value);

static __always_inline u64 pmk_arch_ticks(void)
{
	return __arch_counter_get_cntvct_stable();
}

static inline u64 pmk_arch_tick_rate(void)
{
	return arch_timer_get_cntfrq();
}

static inline void pmk_arch_clear_words(void *words, size_t size)
{
	memset(words, 0, size);
}

static inline void pmk_arch_copy_words(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
}

/* XPACLRI does nothing where there is no pointer authentication. */
static inline unsigned long pmk_arm64_strip_pac(unsigned long pointer)
{
	register unsigned long lr asm("x30") = pointer;

	asm("hint #7" : "+r"(lr));
	return lr;
}

static inline void pmk_arch_read_frame(struct pmk_frame *frame, struct pt_regs *regs)
{
	frame->sp = regs->sp;
	frame->return_address = pmk_arm64_strip_pac(regs->regs[30]);
}

static inline unsigned long pmk_arch_guard(const struct pmk_frame *frame, enum pmk_role role)
{
	if (frame->return_address < PAGE_SIZE)
		return PMK_NOWHERE;
	return frame->return_address - (role == PMK_SPARE ? PMK_ARCH_CODE_LENGTH : 0);
}

static inline enum pmk_verdict pmk_arch_judge(const struct pmk_frame *frame, enum pmk_role role,
					      struct pt_regs *regs)
{
	/* A deeper call from the same place. */
	if (regs->sp < frame->sp)
		return PMK_STILL_INSIDE;
	/* A longjmp can come here too, but leaves another address in the link register. */
	if (role == PMK_END && regs->sp == frame->sp &&
	    pmk_arm64_strip_pac(regs->regs[30]) == regs->pc)
		return PMK_RETURNED;
	return PMK_UNWOUND;
}

/* Sets @next to where the thread will be after one instruction. */
enum pmk_step pmk_arch_next_instruction(struct pt_regs *regs, unsigned long *next);

static inline void pmk_arch_allow_trap(struct pt_regs *regs)
{
}

static inline bool pmk_arch_hides_syscalls(struct task_struct *task)
{
	return seccomp_mode(&task->seccomp);
}

#endif /* PMK_ARCH_ARM64_H */
