/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_ARCH_X86_H
#define PMK_ARCH_X86_H

#include <asm/debugreg.h>
#include <asm/tsc.h>

#define PMK_ARCH_CODE_ALIGNMENT 1
#define PMK_ARCH_DATA_ALIGNMENT 1
#define PMK_ARCH_CODE_LENGTH sizeof(long)
#define PMK_ARCH_WATCHES_READS false
/* The resume flag takes a thread past a breakpoint, and data traps come afterwards. */
#define PMK_ARCH_STEPS false
/* After patching its own code or running a guest, Linux reloads what its driver last wrote. */
#define PMK_ARCH_RELOADS_TRIGGERS true
#define PMK_ARCH_TRIGGER_LIMIT                                                                  \
	"too few of the 4 debug registers are free: a range takes 1, and a function or a data " \
	"range 2; measure fewer regions, or stop the debugger or perf that holds some"

/*
 * A function's end is a watchpoint on the stack slot with its return address.
 * A breakpoint at that address would not do: after "if (!setjmp(env)) f();"
 * a longjmp arrives there too, with the same stack pointer.
 */
#define PMK_ARCH_WATCHES_RETURN true

static inline unsigned int pmk_arch_breakpoints(void)
{
	return HBP_NUM;
}

/* A kernel breakpoint may be ignored here, so there is no need to mask it. */
static inline unsigned long pmk_arch_mask_debug(void)
{
	return 0;
}

static inline void pmk_arch_restore_debug(unsigned long flags)
{
}

static inline unsigned long pmk_arch_slots_in_use(const struct pmk_trigger *trigger)
{
	return __this_cpu_read(cpu_dr7);
}

static inline unsigned int pmk_arch_first_slot(unsigned long slots)
{
	return __ffs(slots) / DR_ENABLE_SIZE;
}

static __always_inline void pmk_arch_write_register(const struct pmk_trigger *trigger,
						    unsigned long value)
{
	if (likely(!trigger->slot))
		native_set_debugreg(0, value);
	else
		native_set_debugreg(trigger->slot & (HBP_NUM - 1), value);
}

static __always_inline u64 pmk_arch_ticks(void)
{
	return rdtsc();
}

static inline u64 pmk_arch_tick_rate(void)
{
	return (u64)tsc_khz * MSEC_PER_SEC;
}

static __always_inline void pmk_arch_clear_words(void *words, size_t size)
{
	memset64(words, 0, size / sizeof(u64));
}

static __always_inline void pmk_arch_copy_words(void *to, const void *from, size_t size)
{
	size /= sizeof(u64);
	asm volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline unsigned long pmk_x86_read_stack(const struct pt_regs *regs, unsigned long sp)
{
	unsigned long value;

	if (!user_mode((struct pt_regs *)regs))
		return get_kernel_nofault(value, (unsigned long *)sp) ? 0 : value;

	/* This leaves 0 if it fails. */
	pagefault_disable();
	get_user(value, (unsigned long __user *)sp);
	pagefault_enable();
	return value;
}

static inline void pmk_arch_read_frame(struct pmk_frame *frame, struct pt_regs *regs)
{
	frame->sp = regs->sp;
	frame->return_address = pmk_x86_read_stack(regs, regs->sp);
}

/* A program may load any stack pointer, but only one that could be read is watched. */
static inline unsigned long pmk_arch_guard(const struct pmk_frame *frame, enum pmk_role role)
{
	return frame->return_address ? frame->sp : PMK_NOWHERE;
}

enum pmk_verdict pmk_x86_judge_access(const struct pmk_frame *frame, const struct pt_regs *regs);

static inline enum pmk_verdict pmk_arch_judge(const struct pmk_frame *frame, enum pmk_role role,
					      struct pt_regs *regs)
{
	if (likely(regs->ip == frame->return_address && regs->sp > frame->sp))
		return PMK_RETURNED;
	return pmk_x86_judge_access(frame, regs);
}

static inline enum pmk_step pmk_arch_next_instruction(struct pt_regs *regs, unsigned long *next)
{
	return PMK_STEP_UNREADABLE;
}

/* A fault sets the resume flag, which a handler may carry to another instruction. */
static inline void pmk_arch_allow_trap(struct pt_regs *regs)
{
	regs->flags &= ~X86_EFLAGS_RF;
}

static inline bool pmk_arch_hides_syscalls(struct task_struct *task)
{
	return task_thread_info(task)->syscall_work &
	       (SYSCALL_WORK_SECCOMP | SYSCALL_WORK_SYSCALL_USER_DISPATCH);
}

#endif /* PMK_ARCH_X86_H */
