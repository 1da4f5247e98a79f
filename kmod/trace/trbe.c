// SPDX-License-Identifier: GPL-2.0-only
/*
 * The trace buffer extension, in fill mode. The errata's workarounds cost two
 * pages and a few barriers, so every CPU gets them.
 */
#include <linux/bitfield.h>
#include <linux/pmk_record.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <asm/cputype.h>
#include <asm/mmu.h>
#include <asm/sysreg.h>

#include "trace/etm.h"
#include "trace/trbe.h"

#define TRBLIMITR sys_reg(3, 0, 9, 11, 0)
#define LIMITR_ENABLE BIT_ULL(0)
#define LIMITR_IGNORE_TRIGGER GENMASK_ULL(4, 3)
#define TRBPTR sys_reg(3, 0, 9, 11, 1)
#define TRBBASER sys_reg(3, 0, 9, 11, 2)
#define TRBSR sys_reg(3, 0, 9, 11, 3)
#define SR_STOPPED BIT_ULL(17)
#define SR_ABORT BIT_ULL(18)
#define SR_WRAPPED BIT_ULL(20)
#define TRBIDR sys_reg(3, 0, 9, 11, 7)
#define IDR_NOT_OURS BIT_ULL(4)

#define DFR0_TRACE_BUFFER GENMASK_ULL(47, 44)

/* Errata 2119858 and 2139208 overwrite the start; 2224489 and 2253138 write past the limit. */
#define MARGIN PAGE_SIZE

struct trbe {
	struct pmk_sink sink;
	u8 *base;
	u8 *limit;
};

bool pmk_trbe_exists(void)
{
	return FIELD_GET(DFR0_TRACE_BUFFER, read_sysreg(id_aa64dfr0_el1));
}

const char *pmk_trbe_problem(void)
{
	u32 midr = read_cpuid_id();

	if (read_sysreg_s(TRBIDR) & IDR_NOT_OURS)
		return "firmware or a hypervisor keeps TRBE for itself; enable it there";
	if (arm64_kernel_unmapped_at_el0())
		return "TRBE cannot write while the kernel is unmapped; boot with kpti=0";
	if ((midr & MIDR_CPU_MODEL_MASK) == MIDR_CORTEX_A510 && !MIDR_VARIANT(midr) &&
	    MIDR_REVISION(midr) <= 1)
		return "erratum 1902691 makes this Cortex-A510's TRBE corrupt memory";
	return NULL;
}

static bool start(struct pmk_sink *sink)
{
	const struct trbe *trbe = container_of(sink, struct trbe, sink);

	/* It has no claim tag, so this is the only sign of another user. */
	if (read_sysreg_s(TRBLIMITR) & LIMITR_ENABLE)
		return false;
	write_sysreg_s(0, TRBSR);
	write_sysreg_s(trbe->base, TRBBASER);
	write_sysreg_s(trbe->base + MARGIN, TRBPTR);
	isb();
	write_sysreg_s((u64)trbe->limit | LIMITR_IGNORE_TRIGGER | LIMITR_ENABLE, TRBLIMITR);
	/* Erratum 2038923 wants a second. */
	isb();
	isb();
	return true;
}

static void drain(void)
{
	pmk_etm_synchronize();
	dsb(nsh);
}

static void stop(struct pmk_sink *sink, struct pmk_catch *caught)
{
	const struct trbe *trbe = container_of(sink, struct trbe, sink);
	const u8 *first = trbe->base + MARGIN, *end;
	u64 limit, status;

	drain();
	limit = read_sysreg_s(TRBLIMITR);
	write_sysreg_s(limit & ~LIMITR_ENABLE, TRBLIMITR);
	drain(); /* erratum 2064142 */
	isb();

	status = read_sysreg_s(TRBSR);
	end = status & SR_WRAPPED ? trbe->limit : (u8 *)read_sysreg_s(TRBPTR);
	/* This also lowers the interrupt, which stays masked while Linux's driver is kept off. */
	write_sysreg_s(0, TRBSR);

	if (status & (SR_STOPPED | SR_WRAPPED))
		caught->flags |= PMK_TRACE_GAP_AFTER;
	if (status & SR_ABORT || !(limit & LIMITR_ENABLE) || end < first || end > trbe->limit) {
		caught->flags |= PMK_TRACE_GAP_BEFORE;
		return;
	}
	caught->data[0] = first;
	caught->size[0] = end - first;
}

struct pmk_sink *pmk_trbe_create(size_t size)
{
	struct trbe *trbe = kzalloc(sizeof(*trbe), GFP_KERNEL);

	if (!trbe)
		return NULL;
	trbe->base = vzalloc(MARGIN + size + MARGIN);
	if (!trbe->base) {
		kfree(trbe);
		return NULL;
	}
	trbe->limit = trbe->base + MARGIN + size;
	trbe->sink.start = start;
	trbe->sink.stop = stop;
	return &trbe->sink;
}

void pmk_trbe_destroy(struct pmk_sink *sink)
{
	struct trbe *trbe = container_of(sink, struct trbe, sink);

	vfree(trbe->base);
	kfree(trbe);
}
