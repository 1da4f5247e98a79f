// SPDX-License-Identifier: GPL-2.0-only
/* Follows what each process maps, to place the regions in it and to tell user space. */
#include <linux/mm.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

#include "cpu.h"
#include "process.h"
#include "thread.h"

#define for_each_point(index, role)                                    \
	for ((index) = 0; (index) < pmk_session.nr_regions; (index)++) \
		for ((role) = 0; (role) < PMK_NR_POINTS; (role)++)

static void place(struct pmk_process *process, unsigned int index, enum pmk_role role,
		  unsigned long address)
{
	WRITE_ONCE(process->points[index][role], address);
	if (role == PMK_START && address != PMK_NOWHERE)
		set_bit(index, &pmk_session.placed);
}

struct pmk_process *pmk_process_create(const struct pmk_process *parent, gfp_t gfp)
{
	struct pmk_process *process = kzalloc(sizeof(*process), gfp);
	unsigned int index, role;

	if (!process)
		return NULL;
	refcount_set(&process->refcount, 1);
	for_each_point(index, role) {
		const struct pmk_point *point = &pmk_session.regions[index].points[role];

		if (parent)
			place(process, index, role, READ_ONCE(parent->points[index][role]));
		else if (point->file || !point->address)
			place(process, index, role, PMK_NOWHERE);
		else
			place(process, index, role, point->address);
	}
	return process;
}

void pmk_process_put(struct pmk_process *process)
{
	if (process && refcount_dec_and_test(&process->refcount))
		kfree(process);
}

bool pmk_process_is_private(struct task_struct *task, struct mm_struct *mm)
{
	return !pmk_session.may_follow_any_task && !pmk_is_dumpable(task, mm);
}

/* The inode that the user opened, which on overlayfs is not the one that is mapped. */
static const struct inode *visible_inode(struct file *file)
{
	return d_inode(file_user_path(file)->dentry);
}

/* Writes @record, filling in its header but for the type and the size. */
static void report(struct pmk_record *record, struct task_struct *task)
{
	struct pmk_cpu *cpu;
	unsigned long flags;
	void *room;

	record->pid = task_tgid_nr_ns(task, pmk_session.pid_ns);
	record->tid = task_pid_nr_ns(task, pmk_session.pid_ns);

	cpu = pmk_cpu_lock(&flags);
	/* What has been traced so far ran in the old mappings. */
	if (cpu->thread && cpu->thread->tracer.tracing)
		pmk_trace_flush(cpu);
	record->cpu = cpu->id;
	record->time = local_clock();
	room = cpu->ring ? pmk_ring_reserve(cpu->ring, record->size) : NULL;
	if (room) {
		memcpy(room, record, record->size);
		pmk_ring_commit(cpu->ring);
	}
	pmk_cpu_unlock(cpu, flags);
}

void pmk_process_report(enum pmk_record_type type, struct task_struct *task, pid_t parent_pid)
{
	struct pmk_task_record record = {
		.header.type = type,
		.header.size = sizeof(record),
		.parent_pid = parent_pid,
	};

	if (!(pmk_session.flags & PMK_SESSION_MAPS))
		return;
	strscpy(record.name, task->comm, sizeof(record.name));
	report(&record.header, task);
}

static void report_map(struct task_struct *task, const struct pmk_mapping *mapping)
{
	struct pmk_map_record *record = kzalloc(SZ_4K, PMK_GFP_HOOK);
	const char *name = mapping->is_vdso ? "[vdso]" : "";
	size_t used;

	if (!record) {
		atomic64_inc(&pmk_session.lost_tasks);
		return;
	}
	if (mapping->file) {
		name = d_path(file_user_path(mapping->file), record->path, SZ_4K - sizeof(*record));
		if (IS_ERR(name))
			name = "";
		record->inode = visible_inode(mapping->file)->i_ino;
		record->offset = mapping->offset;
	}
	used = strlen(name) + 1;
	memmove(record->path, name, used);
	memset(record->path + used, 0, ALIGN(used, 8) - used);

	record->header.type = PMK_RECORD_MAP;
	record->header.size = sizeof(*record) + ALIGN(used, 8);
	record->start = mapping->start;
	record->length = mapping->length;
	report(&record->header, task);
	kfree(record);
}

/* A point stays in the first copy of its file, unless a loader lays a fixed one over that. */
static bool place_in_file(struct pmk_process *process, const struct pmk_mapping *mapping)
{
	unsigned int index, role;
	bool moved = false;

	for_each_point(index, role) {
		const struct pmk_point *point = &pmk_session.regions[index].points[role];
		unsigned long old = READ_ONCE(process->points[index][role]);
		u64 distance = point->offset - mapping->offset;
		unsigned long address = mapping->start + distance + point->address;

		if (!point->file || visible_inode(point->file) != visible_inode(mapping->file) ||
		    distance >= mapping->length || address == old)
			continue;
		/* A trigger in the kernel's half could bring the machine down. */
		if (address < PAGE_SIZE || address >= TASK_SIZE_MAX)
			continue;
		if (old != PMK_NOWHERE && !mapping->fixed) {
			atomic64_inc(&pmk_session.lost_tasks);
			continue;
		}
		place(process, index, role, address);
		moved = true;
	}
	return moved;
}

bool pmk_process_map(struct pmk_process *process, struct task_struct *task,
		     const struct pmk_mapping *mapping)
{
	if (pmk_session.flags & PMK_SESSION_MAPS)
		report_map(task, mapping);
	return mapping->file && place_in_file(process, mapping);
}

bool pmk_process_unmap(struct pmk_process *process, unsigned long start, unsigned long length)
{
	unsigned int index, role;
	bool moved = false;

	for_each_point(index, role) {
		if (pmk_session.regions[index].points[role].file &&
		    READ_ONCE(process->points[index][role]) - start < length) {
			place(process, index, role, PMK_NOWHERE);
			moved = true;
		}
	}
	return moved;
}

void pmk_process_scan(struct pmk_process *process, struct task_struct *task, struct mm_struct *mm)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;

	for_each_vma(iterator, vma) {
		const struct pmk_mapping mapping = {
			.file = vma->vm_file,
			.start = vma->vm_start,
			.length = vma->vm_end - vma->vm_start,
			.offset = (u64)vma->vm_pgoff << PAGE_SHIFT,
			.is_vdso = vma->vm_start == (unsigned long)mm->context.vdso,
		};

		if (vma->vm_flags & VM_EXEC)
			pmk_process_map(process, task, &mapping);
	}
}
