// SPDX-License-Identifier: GPL-2.0-only
/* The table of followed threads, and their lives from attach or fork to exit. */
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "cpu.h"
#include "pass.h"
#include "thread.h"

#define TABLE_BITS 10

/* Readers use RCU. */
static DEFINE_HASHTABLE(table, TABLE_BITS);
static DEFINE_RAW_SPINLOCK(table_lock);

struct pmk_thread *pmk_thread_find(const struct task_struct *task)
{
	struct pmk_thread *thread, *found = NULL;

	rcu_read_lock();
	hash_for_each_possible_rcu(table, thread, node, (unsigned long)task) {
		if (thread->task == task) {
			found = thread;
			break;
		}
	}
	rcu_read_unlock();
	return found;
}

struct pmk_thread *pmk_thread_find_active(const struct task_struct *task)
{
	struct pmk_thread *thread = pmk_thread_find(task);

	return thread && thread->process && !READ_ONCE(pmk_session.stopped) ? thread : NULL;
}

static void set_identity(struct pmk_thread *thread, struct pmk_process *process)
{
	thread->process = process;
	thread->pid = task_tgid_nr_ns(thread->task, pmk_session.pid_ns);
	thread->tid = task_pid_nr_ns(thread->task, pmk_session.pid_ns);
	pmk_passes_init(thread);
}

/* Returns -EEXIST if a fork and an attach both found @task. */
static int adopt(struct task_struct *task, struct pmk_process *process, unsigned int hazards)
{
	struct pmk_thread *thread;
	unsigned long flags;
	bool is_new;

	thread = kzalloc(struct_size(thread, passes, pmk_session.nr_regions), PMK_GFP_HOOK);
	if (!thread)
		return -ENOMEM;
	thread->task = task;
	thread->last_cpu = -1;
	set_identity(thread, process);
	memcpy(thread->counts, pmk_session.presets, sizeof(thread->counts));

	raw_spin_lock_irqsave(&table_lock, flags);
	is_new = !pmk_thread_find(task);
	if (is_new) {
		get_task_struct(task);
		if (process) {
			refcount_inc(&process->refcount);
			pmk_passes_begin_program(thread, hazards);
		}
		hash_add_rcu(table, &thread->node, (unsigned long)task);
	}
	raw_spin_unlock_irqrestore(&table_lock, flags);

	if (is_new)
		return 0;
	kfree(thread);
	return -EEXIST;
}

/* Ends the passes of @thread, which is the current task or is not running, and frees it. */
static void let_go(struct pmk_thread *thread, enum pmk_end end)
{
	struct pmk_cpu *cpu;
	unsigned long flags;

	cpu = pmk_cpu_lock(&flags);
	pmk_cpu_unload(cpu);
	pmk_passes_end(cpu, thread, end);
	raw_spin_lock(&table_lock);
	hash_del_rcu(&thread->node);
	raw_spin_unlock(&table_lock);
	pmk_cpu_unlock(cpu, flags);

	pmk_process_put(thread->process);
	put_task_struct(thread->task);
	kfree_rcu(thread, rcu);
}

/* Returns how many were new. */
static int adopt_siblings(struct task_struct *task, struct pmk_process *process)
{
	struct task_struct *sibling;
	int err = 0, adopted = 0;

	rcu_read_lock();
	for_each_thread(task, sibling) {
		if (sibling->flags & PF_EXITING || pmk_thread_find(sibling))
			continue;
		err = adopt(sibling, process, PMK_HAZARD_ATTACHED);
		if (err == -ENOMEM)
			break;
		adopted++;
	}
	rcu_read_unlock();
	return err == -ENOMEM ? err : adopted;
}

int pmk_threads_attach(struct task_struct *task, struct mm_struct *mm, bool on_exec)
{
	struct pmk_process *process;
	int err;

	if (on_exec)
		return adopt(task, NULL, 0);

	process = pmk_process_create(NULL, GFP_KERNEL);
	if (!process)
		return -ENOMEM;

	/* Under the lock, a mapping is either seen now, or made by a loaded thread. */
	mmap_read_lock(mm);
	pmk_process_scan(process, task, mm);
	err = adopt(task, process, PMK_HAZARD_ATTACHED);
	if (!err && !(pmk_session.flags & PMK_SESSION_FIRST_TASK)) {
		/* A thread that is not followed yet may be starting another. */
		do
			err = adopt_siblings(task, process);
		while (err > 0);
	}
	pmk_cpus_refresh();
	mmap_read_unlock(mm);

	pmk_process_put(process);
	return err;
}

void pmk_threads_release(void)
{
	struct pmk_thread *thread;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(table, bucket, next, thread, node)
		let_go(thread, PMK_END_STOPPED);
}

void pmk_thread_forked(struct pmk_thread *parent, struct task_struct *child)
{
	struct pmk_process *process = parent->process;

	if (child->mm == current->mm)
		refcount_inc(&process->refcount);
	else
		process = pmk_process_create(process, PMK_GFP_HOOK);

	if (!same_thread_group(child, current))
		pmk_process_report(PMK_RECORD_FORK, child, parent->pid);
	if (!process || adopt(child, process, 0) == -ENOMEM)
		atomic64_inc(&pmk_session.lost_tasks);
	pmk_process_put(process);
}

static struct pmk_process *scan_new_image(void)
{
	struct pmk_process *process = pmk_process_create(NULL, PMK_GFP_HOOK);
	struct mm_struct *mm = current->mm;

	/* The process has one thread and is in the kernel, so a writer is very rare. */
	if (!process || !mmap_read_trylock(mm)) {
		pmk_process_put(process);
		return NULL;
	}
	pmk_process_report(PMK_RECORD_EXEC, current, 0);
	pmk_process_scan(process, current, mm);
	mmap_read_unlock(mm);
	return process;
}

void pmk_thread_execed(struct pmk_thread *thread)
{
	struct pmk_process *process, *old = thread->process;
	bool denied = pmk_process_is_private(current, current->mm);
	struct pmk_cpu *cpu;
	unsigned long flags;

	process = denied ? NULL : scan_new_image();
	if (!process) {
		atomic64_inc(denied ? &pmk_session.denied_tasks : &pmk_session.lost_tasks);
		let_go(thread, PMK_END_STOPPED);
		return;
	}

	cpu = pmk_cpu_lock(&flags);
	pmk_cpu_unload(cpu);
	pmk_passes_end(cpu, thread, PMK_END_EXEC);
	/* A thread that execs takes over its leader's id. */
	set_identity(thread, process);
	thread->signals = (struct pmk_signals){};
	if (!old)
		pmk_passes_begin_program(thread, 0);
	if (!READ_ONCE(pmk_session.stopped))
		pmk_cpu_load(cpu, thread);
	pmk_cpu_unlock(cpu, flags);
	pmk_process_put(old);
}

void pmk_thread_exited(struct pmk_thread *thread)
{
	bool signalled = current->exit_code & 0x7f;

	let_go(thread, signalled ? PMK_END_KILLED : PMK_END_EXIT);
}
