/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_TRACE_H
#define PMK_TRACE_H

#include "netlink.h"

struct pmk_cpu;
struct pmk_thread;

/* A thread's part in tracing. */
struct pmk_tracer {
	bool tracing; /* region 0's pass is open */
	u16 flags; /* for its next record */
	u32 sequence;
};

#ifdef CONFIG_ARM64
/* Returns why there can be no trace; or NULL, and then names the hardware in @unit. */
const char *pmk_trace_survey(const char **unit);

/* What CPUs share, before they are claimed and after they are released. */
int pmk_trace_open(struct netlink_ext_ack *extack);
void pmk_trace_close(void);

/* From the CPU concerned, which may sleep. Releasing is always safe. */
int pmk_trace_claim(struct pmk_cpu *cpu, struct netlink_ext_ack *extack);
void pmk_trace_release(struct pmk_cpu *cpu);

/* Under the CPU's lock, for its loaded thread, if that is tracing. */
void pmk_trace_start(struct pmk_cpu *cpu);
void pmk_trace_flush(struct pmk_cpu *cpu);
void pmk_trace_stop(struct pmk_cpu *cpu);
#else
static inline const char *pmk_trace_survey(const char **unit)
{
	return "tracing needs an Arm machine with an ETM or ETE; decoding works anywhere";
}

static inline int pmk_trace_open(struct netlink_ext_ack *extack)
{
	return pmk_refuse(extack, -EOPNOTSUPP, pmk_trace_survey(NULL));
}

static inline void pmk_trace_close(void)
{
}

static inline int pmk_trace_claim(struct pmk_cpu *cpu, struct netlink_ext_ack *extack)
{
	return 0;
}

static inline void pmk_trace_release(struct pmk_cpu *cpu)
{
}

static inline void pmk_trace_start(struct pmk_cpu *cpu)
{
}

static inline void pmk_trace_flush(struct pmk_cpu *cpu)
{
}

static inline void pmk_trace_stop(struct pmk_cpu *cpu)
{
}
#endif

#endif /* PMK_TRACE_H */
