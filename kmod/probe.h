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

/* On failure some may stay attached: detach them. */
int pmk_probes_attach(struct pmk_probe *probes);

/* They may still be running until tracepoint_synchronize_unregister(). */
void pmk_probes_detach(struct pmk_probe *probes);

#endif /* PMK_PROBE_H */
