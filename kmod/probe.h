/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_PROBE_H
#define PMK_PROBE_H

#include <linux/tracepoint.h>

/* A function to call at a tracepoint. A table of them ends with an empty row. */
struct pmk_probe {
	const char *name;
	void *function;
	const void *data; /* its first argument */
	bool optional; /* the kernel may lack the tracepoint */
	bool attached;
	struct tracepoint *tracepoint;
};

/* x86's own interrupts bypass irq_handler_entry and _exit, and each has a pair instead. */
#define PMK_VECTOR_PROBE(vector, suffix, handler)                                              \
	{                                                                                      \
		.name = vector suffix, .function = (handler), .data = vector, .optional = true \
	}
#define PMK_VECTOR_PROBES(suffix, handler)                                 \
	PMK_VECTOR_PROBE("local_timer", suffix, handler),                  \
		PMK_VECTOR_PROBE("reschedule", suffix, handler),           \
		PMK_VECTOR_PROBE("call_function", suffix, handler),        \
		PMK_VECTOR_PROBE("call_function_single", suffix, handler), \
		PMK_VECTOR_PROBE("irq_work", suffix, handler),             \
		PMK_VECTOR_PROBE("x86_platform_ipi", suffix, handler),     \
		PMK_VECTOR_PROBE("spurious_apic", suffix, handler),        \
		PMK_VECTOR_PROBE("error_apic", suffix, handler),           \
		PMK_VECTOR_PROBE("thermal_apic", suffix, handler),         \
		PMK_VECTOR_PROBE("threshold_apic", suffix, handler),       \
		PMK_VECTOR_PROBE("deferred_error_apic", suffix, handler)

/* On failure some may stay attached: detach them. */
int pmk_probes_attach(struct pmk_probe *probes);

/* They may still be running until tracepoint_synchronize_unregister(). */
void pmk_probes_detach(struct pmk_probe *probes);

#endif /* PMK_PROBE_H */
