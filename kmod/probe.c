// SPDX-License-Identifier: GPL-2.0-only
/* Few tracepoints are exported, but all can be found by name. */
#include <linux/string.h>

#include "probe.h"

static void match(struct tracepoint *tracepoint, void *probes)
{
	struct pmk_probe *probe;

	for (probe = probes; probe->name; probe++)
		if (probe->name[0] == tracepoint->name[0] && !strcmp(probe->name, tracepoint->name))
			probe->tracepoint = tracepoint;
}

int pmk_probes_attach(struct pmk_probe *probes)
{
	struct pmk_probe *probe;
	int err;

	if (!probes->tracepoint)
		for_each_kernel_tracepoint(match, probes);
	for (probe = probes; probe->name; probe++) {
		if (!probe->tracepoint) {
			if (probe->optional)
				continue;
			return -ENOENT;
		}
		err = tracepoint_probe_register(probe->tracepoint, probe->function,
						(void *)probe->data);
		if (err)
			return err;
		probe->attached = true;
	}
	return 0;
}

void pmk_probes_detach(struct pmk_probe *probes)
{
	struct pmk_probe *probe;

	for (probe = probes; probe->name; probe++) {
		if (probe->attached)
			tracepoint_probe_unregister(probe->tracepoint, probe->function,
						    (void *)probe->data);
		probe->attached = false;
	}
}
