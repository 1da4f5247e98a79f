// SPDX-License-Identifier: GPL-2.0-only
/* Takes and gives back all that a session needs, and decides whom it may follow. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "buffer.h"
#include "cpu.h"
#include "hooks.h"
#include "netlink.h"
#include "process.h"
#include "session.h"
#include "thread.h"
#include "watchdog.h"

struct pmk_session pmk_session;

static bool traces(void)
{
	return pmk_session.flags & PMK_SESSION_TRACE;
}

int pmk_session_open(struct netlink_ext_ack *extack)
{
	struct pmk_session *session = &pmk_session;
	int err;

	session->counts_smis = pmk_pmu_counts_smis(session->nr_slots);

	session->buffer = pmk_buffer_create(session->buffer_size);
	if (!session->buffer)
		return pmk_refuse(extack, -ENOMEM,
				  "there is no memory for the buffers; ask for smaller ones");
	err = traces() ? pmk_trace_open(extack) : 0;
	if (err)
		goto put_buffer;
	if (session->nr_slots)
		pmk_watchdog_pause();
	err = pmk_cpus_claim(extack);
	if (err)
		goto resume_watchdog;
	err = pmk_hooks_attach();
	if (err) {
		pmk_refuse(extack, err, "the module could not attach to the kernel's tracepoints");
		goto release_cpus;
	}
	session->pid_ns = get_pid_ns(task_active_pid_ns(current));
	return 0;

release_cpus:
	pmk_cpus_release();
resume_watchdog:
	pmk_watchdog_resume();
	if (traces())
		pmk_trace_close();
put_buffer:
	fput(session->buffer->file);
	return err;
}

/* The rule of ptrace_may_access(), which is not exported. */
static bool may_follow(struct task_struct *task)
{
	const struct cred *ours = pmk_session.cred;
	const struct cred *theirs;
	bool same;

	if (pmk_session.may_follow_any_task)
		return true;

	rcu_read_lock();
	theirs = __task_cred(task);
	same = uid_eq(ours->uid, theirs->uid) && uid_eq(ours->uid, theirs->euid) &&
	       uid_eq(ours->uid, theirs->suid) && gid_eq(ours->gid, theirs->gid) &&
	       gid_eq(ours->gid, theirs->egid) && gid_eq(ours->gid, theirs->sgid) &&
	       cap_issubset(theirs->cap_permitted, ours->cap_permitted);
	rcu_read_unlock();
	return same;
}

static int attach_task(struct task_struct *task, bool on_exec, struct netlink_ext_ack *extack)
{
	struct mm_struct *mm = get_task_mm(task);
	int err;

	if (!mm)
		return pmk_refuse(extack, -ESRCH,
				  "that process has ended, or is a kernel thread; name another");

	/* A waiting task shows nothing before its exec, where its rights are checked. */
	if (!may_follow(task) || (!on_exec && pmk_process_is_private(task, mm))) {
		err = pmk_refuse(
			extack, -EPERM,
			"that process is another user's or is privileged; run pmk as root");
	} else {
		err = pmk_threads_attach(task, mm, on_exec);
		if (err == -EEXIST)
			pmk_refuse(extack, err, "the session follows that process already");
	}
	mmput(mm);
	return err;
}

/* A process lives on when its first thread has ended. The caller holds the RCU lock. */
static struct task_struct *get_live_thread(struct task_struct *task)
{
	struct task_struct *thread;

	if (!task)
		return NULL;
	if (!READ_ONCE(task->mm))
		for_each_thread(task, thread)
			if (READ_ONCE(thread->mm))
				return get_task_struct(thread);
	return get_task_struct(task);
}

int pmk_session_attach(pid_t pid, bool on_exec, struct netlink_ext_ack *extack)
{
	struct task_struct *task;
	int err;

	if (pmk_session.stopped)
		return pmk_refuse(extack, -EINVAL, "the session has stopped; open a new one");

	rcu_read_lock();
	task = get_live_thread(pid_task(find_pid_ns(pid, pmk_session.pid_ns), PIDTYPE_PID));
	rcu_read_unlock();
	if (!task)
		return pmk_refuse(extack, -ESRCH, "there is no such process; check its id");

	/* Its credentials and its memory must not change between the check and the act. */
	err = down_read_killable(&task->signal->exec_update_lock);
	if (!err) {
		err = attach_task(task, on_exec, extack);
		up_read(&task->signal->exec_update_lock);
	}
	put_task_struct(task);
	return err;
}

void pmk_session_stop(void)
{
	if (pmk_session.stopped)
		return;

	/* No CPU takes up a thread from now on, so this leaves them all with none. */
	WRITE_ONCE(pmk_session.stopped, true);
	pmk_cpus_refresh();
	pmk_hooks_detach();
	pmk_threads_release();

	pmk_cpus_release();
	pmk_watchdog_resume();
	if (traces())
		pmk_trace_close();
}

void pmk_session_close(void)
{
	pmk_session_stop();
	fput(pmk_session.buffer->file);
	put_pid_ns(pmk_session.pid_ns);
}
