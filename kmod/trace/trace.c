// SPDX-License-Identifier: GPL-2.0-only
/*
 * Traces region 0 in user mode. The unit runs only while a thread is inside a
 * pass and on the CPU, so the triggers and the switch hook are the filter. The
 * unit's own address and context comparators would add nothing but imprecise
 * edges, and a unit that is off in idle has no state to lose there.
 *
 * A timer empties the sink. TRBE's interrupt is known only to firmware tables
 * that a server may lack, and a TMC has none.
 */
#include <linux/amba/bus.h>
#include <linux/mod_devicetable.h>
#include <linux/platform_device.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "config.h"
#include "pass.h"
#include "trace/etm.h"
#include "trace/fabric.h"
#include "trace/trace.h"
#include "trace/trbe.h"

#define DRAIN_NS NSEC_PER_MSEC
#define MAX_SINK_SIZE SZ_4M
/* Whole formatter frames. */
#define MAX_PIECE ALIGN_DOWN(PMK_MAX_RECORD_SIZE - sizeof(struct pmk_trace_record), 16)

struct pmk_trace_cpu {
	struct pmk_etm etm;
	struct pmk_sink *sink;
	struct hrtimer timer;
	bool running;
	bool announced;
};

/* As opposed to the fabric that the device tree describes. */
static bool uses_trbe;

static const char held_by_linux[] =
	"Linux's CoreSight drivers hold the trace hardware; unload or blacklist coresight_etm4x, coresight_trbe, coresight_tmc, coresight_funnel and coresight_replicator";

static const struct of_device_id guarded_nodes[] = {
	{ .compatible = "arm,trace-buffer-extension" },
	{ .compatible = "arm,embedded-trace-extension" },
	{ .compatible = "arm,coresight-etm4x-sysreg" },
	{},
};

static const struct acpi_device_id guarded_acpi_units[] = { { .id = "ARMHC500" }, {} };
static const struct platform_device_id guarded_acpi_trbe[] = { { .name = "arm,trbe" }, {} };

/*
 * System registers need no device, but binding those that firmware lists keeps
 * Linux's drivers off them for the session. Their probes reset TRBE and clear
 * the unit's claim tag, and coresight_trbe crashes on an interrupt from a buffer
 * that is not its own. No mode of TRBE avoids that, since a fault interrupts in all.
 */
static struct platform_driver guard = {
	.driver = {
		.name = KBUILD_MODNAME,
		.of_match_table = guarded_nodes,
		.acpi_match_table = guarded_acpi_units,
		.suppress_bind_attrs = true,
		.probe_type = PROBE_FORCE_SYNCHRONOUS,
	},
	.id_table = guarded_acpi_trbe,
};

static int has_kernel_driver(struct device *dev, const void *unused)
{
	static const char *const names[] = {
		"coresight-etm4x",	    "coresight-tmc",
		"coresight-dynamic-funnel", "coresight-dynamic-replicator",
		"coresight-tmc-platform",   "arm_trbe",
	};
	bool found;

	device_lock(dev);
	found = dev->driver && match_string(names, ARRAY_SIZE(names), dev->driver->name) >= 0;
	device_unlock(dev);
	return found;
}

static bool kernel_drivers_are_bound(void)
{
	struct device *dev = bus_find_device(&amba_bustype, NULL, NULL, has_kernel_driver) ?:
				     bus_find_device(&platform_bus_type, NULL, NULL,
						     has_kernel_driver);

	put_device(dev);
	return dev;
}

static bool has_trbe(void)
{
	return pmk_etm_has_system_registers() && pmk_trbe_exists();
}

const char *pmk_trace_survey(const char **unit)
{
	if (kernel_drivers_are_bound())
		return held_by_linux;
	if (has_trbe() && !pmk_trbe_problem()) {
		*unit = "ETE or ETMv4, into TRBE";
		return NULL;
	}
	if (pmk_fabric_exists()) {
		*unit = "ETMv4, into a TMC";
		return NULL;
	}
	if (has_trbe())
		return pmk_trbe_problem();
	return "this machine has no trace unit with TRBE, nor one in its device tree; counting still works";
}

/* Several drains must fit in a buffer while its reader wakes up. */
static size_t sink_size(void)
{
	return min_t(size_t, PAGE_ALIGN(pmk_session.buffer_size / 2), MAX_SINK_SIZE);
}

/* Why the owner may not have a trace that shows where the kernel is, or NULL. */
static const char *leak_problem(void)
{
	if (pmk_etm_can_prohibit() || pmk_session.may_see_kernel)
		return NULL;
	if (security_locked_down(LOCKDOWN_PERF))
		return "this trace unit reveals kernel addresses, which lockdown forbids; boot without lockdown=confidentiality";
	if (!pmk_kernel_addresses_are_shown())
		return "this trace unit reveals kernel addresses, which kptr_restrict hides; run pmk as root, with the sysctl kernel.kptr_restrict below 2";
	if (!pmk_session.is_admin)
		return "this trace unit reveals kernel addresses; run pmk as root";
	return NULL;
}

static int take_devices(struct netlink_ext_ack *extack)
{
	int err = platform_driver_register(&guard);

	if (err)
		return err;
	/* One may have come since the survey. */
	if (kernel_drivers_are_bound())
		err = pmk_refuse(extack, -EOPNOTSUPP, held_by_linux);
	else if (!uses_trbe)
		err = pmk_fabric_open(sink_size(), extack);
	if (err)
		platform_driver_unregister(&guard);
	return err;
}

int pmk_trace_open(struct netlink_ext_ack *extack)
{
	const char *unit, *problem = pmk_trace_survey(&unit);

	if (problem)
		return pmk_refuse(extack, -EOPNOTSUPP, problem);
	if (pmk_session.regions[0].in_kernel)
		return pmk_refuse(extack, -EINVAL,
				  "only user mode is traced; choose a region of the program");
	problem = leak_problem();
	if (problem)
		return pmk_refuse(extack, -EPERM, problem);

	uses_trbe = has_trbe() && !pmk_trbe_problem();
	return take_devices(extack);
}

void pmk_trace_close(void)
{
	if (!uses_trbe)
		pmk_fabric_close();
	platform_driver_unregister(&guard);
}

static void note_gap(struct pmk_thread *thread)
{
	thread->passes[0].record.hazards |= PMK_HAZARD_TRACE_GAP;
	thread->tracer.flags |= PMK_TRACE_GAP_BEFORE;
}

/* False if the buffer is full. */
static bool emit_piece(struct pmk_cpu *cpu, const u8 *data, size_t size, unsigned int flags)
{
	struct pmk_thread *thread = cpu->thread;
	struct pmk_trace_record *record = NULL;
	size_t padded = ALIGN(size, 8);

	if (!pmk_ring_is_nearly_full(cpu->ring))
		record = pmk_record_reserve(cpu, thread, PMK_RECORD_TRACE,
					    sizeof(*record) + padded);
	if (!record) {
		thread->tracer.sequence++;
		note_gap(thread);
		return false;
	}
	record->index = thread->passes[0].record.index;
	record->sequence = thread->tracer.sequence++;
	record->flags = thread->tracer.flags | flags;
	record->length = size;
	memcpy_and_pad(record->data, padded, data, size, 0);
	pmk_ring_commit(cpu->ring);
	thread->tracer.flags = 0;
	return true;
}

static void empty_sink(struct pmk_cpu *cpu)
{
	struct pmk_sink *sink = cpu->trace->sink;
	struct pmk_catch caught = {};
	size_t left, done, size;
	unsigned int i;

	sink->stop(sink, &caught);
	if (caught.flags & PMK_TRACE_GAP_BEFORE)
		note_gap(cpu->thread);

	left = caught.size[0] + caught.size[1];
	for (i = 0; i < ARRAY_SIZE(caught.data); i++) {
		for (done = 0; done < caught.size[i]; done += size) {
			unsigned int flags = PMK_TRACE_FRAMED;

			size = min_t(size_t, caught.size[i] - done, MAX_PIECE);
			left -= size;
			if (!left)
				flags |= PMK_TRACE_GAP_AFTER;
			if (!emit_piece(cpu, caught.data[i] + done, size, caught.flags & flags))
				return;
		}
	}
	if (caught.flags & PMK_TRACE_GAP_AFTER)
		note_gap(cpu->thread);
}

static bool announce(struct pmk_cpu *cpu)
{
	struct pmk_trace_unit_record *record;

	record = pmk_record_reserve(cpu, cpu->thread, PMK_RECORD_TRACE_UNIT, sizeof(*record));
	if (!record)
		return false;
	pmk_etm_describe(&cpu->trace->etm, record);
	pmk_ring_commit(cpu->ring);
	return true;
}

static void leave_sink(struct pmk_trace_cpu *trace)
{
	trace->running = false;
	/* Pairs with the cmpxchg() of its next user. */
	smp_store_release(&trace->sink->user, NULL);
}

/* The sink first, then the source. */
static bool start_hardware(struct pmk_cpu *cpu)
{
	struct pmk_trace_cpu *trace = cpu->trace;
	struct pmk_sink *sink = trace->sink;
	struct pmk_catch unwanted = {};

	if (!trace->announced)
		trace->announced = announce(cpu);
	if (!trace->announced || cmpxchg(&sink->user, NULL, cpu))
		return false;

	if (sink->start(sink)) {
		trace->running = pmk_etm_start(&trace->etm);
		if (trace->running) {
			cpu->thread->tracer.flags |= PMK_TRACE_FIRST;
			return true;
		}
		sink->stop(sink, &unwanted);
	}
	leave_sink(trace);
	return false;
}

void pmk_trace_start(struct pmk_cpu *cpu)
{
	pmk_trace_flush(cpu);
	if (cpu->trace)
		hrtimer_start(&cpu->trace->timer, DRAIN_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

void pmk_trace_stop(struct pmk_cpu *cpu)
{
	struct pmk_trace_cpu *trace = cpu->trace;

	if (!trace || !trace->running)
		return;
	if (!pmk_etm_stop(&trace->etm))
		note_gap(cpu->thread);
	empty_sink(cpu);
	leave_sink(trace);
}

/* The unit is restarted too: only then does it promise a point to decode from. */
void pmk_trace_flush(struct pmk_cpu *cpu)
{
	pmk_trace_stop(cpu);
	if (!cpu->trace || !start_hardware(cpu))
		note_gap(cpu->thread);
}

/* It lapses when it finds nothing to trace. */
static enum hrtimer_restart drain(struct hrtimer *timer)
{
	unsigned long flags;
	struct pmk_cpu *cpu = pmk_cpu_lock_thread(&flags);
	bool tracing = cpu && cpu->thread->tracer.tracing;

	if (tracing) {
		pmk_trace_flush(cpu);
		/* A whole period for the program, however long that took. */
		hrtimer_set_expires(timer, ktime_add_ns(ktime_get(), DRAIN_NS));
	}
	if (cpu)
		pmk_cpu_unlock(cpu, flags);
	return tracing ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static int find_hardware(struct pmk_trace_cpu *trace, unsigned int cpu,
			 struct netlink_ext_ack *extack)
{
	if (uses_trbe && has_trbe() && !pmk_trbe_problem()) {
		trace->sink = pmk_trbe_create(sink_size());
		if (!trace->sink)
			return -ENOMEM;
	} else if (!uses_trbe) {
		trace->sink = pmk_fabric_find(cpu, &trace->etm);
	}
	/* Then passes that run on this CPU have a gap. */
	if (!trace->sink)
		return 0;
	return pmk_etm_init(&trace->etm, cpu, extack);
}

int pmk_trace_claim(struct pmk_cpu *cpu, struct netlink_ext_ack *extack)
{
	struct pmk_trace_cpu *trace = kzalloc(sizeof(*trace), GFP_KERNEL);
	int err;

	if (!trace)
		return -ENOMEM;
	hrtimer_setup(&trace->timer, drain, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	cpu->trace = trace;
	err = find_hardware(trace, cpu->id, extack);
	if (err || !trace->sink)
		pmk_trace_release(cpu);
	return err;
}

void pmk_trace_release(struct pmk_cpu *cpu)
{
	struct pmk_trace_cpu *trace = cpu->trace;

	if (!trace)
		return;
	hrtimer_cancel(&trace->timer);
	if (uses_trbe && trace->sink)
		pmk_trbe_destroy(trace->sink);
	kfree(trace);
	cpu->trace = NULL;
}
