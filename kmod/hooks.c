// SPDX-License-Identifier: GPL-2.0-only
/* The tracepoints through which the session follows its threads. */
#include <linux/binfmts.h>
#include <linux/compat.h>
#include <linux/file.h>
#include <linux/kvm.h>
#include <linux/mman.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "aim.h"
#include "frame.h"
#include "hooks.h"
#include "noise.h"
#include "pass.h"
#include "probe.h"

/* This holds the run queue's lock, so it must not wake anything. */
static void on_switch(void *data, bool preempted, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	struct pmk_thread *incoming = pmk_thread_find_active(next);
	struct pmk_cpu *cpu;
	unsigned long flags;

	if (!incoming && !__this_cpu_read(pmk_cpu.thread))
		return;

	cpu = pmk_cpu_lock(&flags);
	if (cpu->thread) {
		pmk_noise_switch_out(cpu->thread, next, preempted || prev_state == TASK_RUNNING);
		pmk_cpu_unload(cpu);
	}
	if (incoming) {
		pmk_noise_switch_in(incoming, prev);
		pmk_cpu_load(cpu, incoming);
	}
	pmk_cpu_unlock(cpu, flags);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct pmk_thread *thread = pmk_thread_find_active(parent);

	if (thread && !(pmk_session.flags & PMK_SESSION_FIRST_TASK) && child->mm)
		pmk_thread_forked(thread, child);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct pmk_thread *thread = pmk_thread_find(task);

	if (thread)
		pmk_thread_execed(thread);
}

static void on_exit(void *data, PMK_EXIT_PROBE_ARGS)
{
	struct pmk_thread *thread = pmk_thread_find(task);

	if (thread)
		pmk_thread_exited(thread);
}

static void on_syscall_enter(void *data, struct pt_regs *regs, long number)
{
	unsigned long flags;
	struct pmk_cpu *cpu = pmk_cpu_lock_thread(&flags);

	if (!cpu)
		return;
	pmk_passes_note(cpu->thread, PMK_NOISE_SYSCALLS);
	pmk_passes_flag(cpu->thread, pmk_task_hazards(current));
	pmk_passes_check_cleared(cpu);
	pmk_frames_check(cpu, user_stack_pointer(regs));
	pmk_aim_settle(cpu);
	pmk_cpu_unlock(cpu, flags);
}

static void on_signal(void *data, int signal, struct kernel_siginfo *info,
		      struct k_sigaction *action)
{
	unsigned long flags;
	struct pmk_cpu *cpu = pmk_cpu_lock_thread(&flags);

	if (!cpu)
		return;
	pmk_passes_note(cpu->thread, PMK_NOISE_SIGNALS);
	if (action && action->sa.sa_handler != SIG_DFL && action->sa.sa_handler != SIG_IGN)
		pmk_signal_enter(cpu, current_pt_regs());
	pmk_cpu_unlock(cpu, flags);
}

static void after_sigreturn(struct pt_regs *regs)
{
	unsigned long flags;
	struct pmk_cpu *cpu = pmk_cpu_lock_thread(&flags);

	if (!cpu)
		return;
	pmk_signal_return(cpu, regs);
	pmk_cpu_unlock(cpu, flags);
}

/* The guest's events have been counted. */
static void after_guest(void)
{
	unsigned long flags;
	struct pmk_cpu *cpu = pmk_cpu_lock_thread(&flags);

	if (!cpu)
		return;
	pmk_passes_flag(cpu->thread, PMK_HAZARD_GUEST);
	pmk_cpu_unlock(cpu, flags);
}

/* The arguments say all that is needed, and the mmap lock may be out of reach here. */
static bool after_mmap(struct pmk_process *process, const unsigned long *args, unsigned long start)
{
	unsigned long protection = args[2], flags = args[3];
	struct pmk_mapping mapping = {
		.start = start,
		.length = PAGE_ALIGN(args[1]),
		.offset = args[5],
		.fixed = flags & MAP_FIXED,
	};
	bool moved;

	if (!(protection & PROT_EXEC))
		return false;
	mapping.file = flags & MAP_ANONYMOUS ? NULL : fget(args[4]);
	moved = pmk_process_map(process, current, &mapping);
	if (mapping.file)
		fput(mapping.file);
	return moved;
}

static void on_syscall_exit(void *data, struct pt_regs *regs, long result)
{
	struct pmk_thread *thread = this_cpu_read(pmk_cpu.thread);
	unsigned long args[6];
	bool moved = false;
	int number;

	if (!thread)
		return;
	number = syscall_get_nr(current, regs);
	/* It has restored registers that are in no system call. */
	if (number == -1)
		after_sigreturn(regs);
	if ((number != __NR_mmap && number != __NR_munmap && number != __NR_ioctl) ||
	    in_compat_syscall())
		return;

	syscall_get_arguments(current, regs, args);
	if (number == __NR_ioctl && (u32)args[1] == KVM_RUN)
		after_guest();
	else if (number == __NR_mmap && !IS_ERR_VALUE(result))
		moved = after_mmap(thread->process, args, result);
	else if (number == __NR_munmap && !result)
		moved = pmk_process_unmap(thread->process, args[0], PAGE_ALIGN(args[1]));
	/* Its other threads may reach the point as soon as this one returns. */
	if (moved)
		pmk_cpus_refresh();
}

static struct pmk_probe probes[] = { { .name = "sched_switch", .function = on_switch },
				     { .name = "sched_process_fork", .function = on_fork },
				     { .name = "sched_process_exec", .function = on_exec },
				     { .name = "sched_process_exit", .function = on_exit },
				     { .name = "signal_deliver", .function = on_signal },
				     { .name = "sys_enter", .function = on_syscall_enter },
				     { .name = "sys_exit", .function = on_syscall_exit },
				     {} };

int pmk_hooks_attach(void)
{
	int err = pmk_probes_attach(probes) ?: pmk_noise_attach();

	if (err)
		pmk_hooks_detach();
	return err;
}

void pmk_hooks_detach(void)
{
	pmk_noise_detach();
	pmk_probes_detach(probes);
	tracepoint_synchronize_unregister();
}
