// SPDX-License-Identifier: GPL-2.0-only
/* The trace memory controller, as a circular buffer of formatter frames or as a queue. */
#include <linux/bitfield.h>
#include <linux/dma-mapping.h>
#include <linux/pmk_record.h>
#include <linux/property.h>
#include <linux/slab.h>

#include "trace/coresight.h"
#include "trace/etm.h"
#include "trace/tmc.h"

#define TMC_RSZ 0x004 /* in words */
#define TMC_STS 0x00c
#define STS_FULL BIT(0)
#define STS_READY BIT(2)
#define STS_MEMORY_ERROR BIT(5)
#define TMC_RRD 0x010
#define RRD_END U32_MAX
#define TMC_RRP 0x014
#define TMC_RWP 0x018
#define TMC_TRG 0x01c
#define TMC_CTL 0x020
#define CTL_CAPTURE BIT(0)
#define TMC_MODE 0x028
#define MODE_CIRCULAR 0
#define MODE_HARDWARE_FIFO 2
#define TMC_BUFWM 0x034
#define TMC_RRPHI 0x038
#define TMC_RWPHI 0x03c
#define TMC_AXICTL 0x110
#define AXICTL_NON_SECURE BIT(1)
#define AXICTL_CACHED GENMASK(5, 2)
#define AXICTL_BURST GENMASK(11, 8)
#define AXICTL_READS_CACHED GENMASK(19, 16) /* only SoC-600 has these */
#define TMC_DBALO 0x118
#define TMC_DBAHI 0x11c
#define TMC_FFCR 0x304
#define FFCR_FORMAT BIT(0)
#define FFCR_INSERT_TRIGGER BIT(1) /* with FFCR_FORMAT, selects continuous formatting */
#define FFCR_FLUSH BIT(6)
#define FFCR_STOP_ON_FLUSH BIT(12)
#define FFCR_FRAMES (FFCR_FORMAT | FFCR_INSERT_TRIGGER)

#define DEVID_KIND GENMASK(7, 6)
#define DEVID_HAS_ADDRESS_BITS BIT(16)
#define DEVID_ADDRESS_BITS GENMASK(23, 17)
#define AUTHSTATUS_NS_INVASIVE GENMASK(1, 0)
#define USUAL_ADDRESS_BITS 40
#define FRAME_SIZE 16

enum pmk_tmc_kind pmk_tmc_kind(void __iomem *base)
{
	return FIELD_GET(DEVID_KIND, pmk_cs_read(base, CS_DEVID));
}

static bool await(const struct pmk_tmc *tmc, unsigned int offset, u32 mask, u32 wanted)
{
	u32 value;

	return !readl_poll_timeout_atomic(tmc->base + offset, value, (value & mask) == wanted, 1,
					  CS_TIMEOUT_US);
}

static bool is_ready(const struct pmk_tmc *tmc)
{
	return await(tmc, TMC_STS, STS_READY, STS_READY);
}

static void enable(const struct pmk_tmc *tmc, u32 mode)
{
	pmk_cs_write(tmc->base, TMC_MODE, mode);
	pmk_cs_write(tmc->base, TMC_FFCR, FFCR_FRAMES);
	pmk_cs_write(tmc->base, TMC_TRG, 0);
	writel(CTL_CAPTURE, tmc->base + TMC_CTL);
}

/* Pulls in what is on its way from the sources, pads the last frame, and stops. */
static bool flush_and_stop(const struct pmk_tmc *tmc)
{
	pmk_etm_synchronize();
	dsb(sy);
	pmk_cs_write(tmc->base, TMC_FFCR, FFCR_FRAMES | FFCR_STOP_ON_FLUSH);
	pmk_cs_write(tmc->base, TMC_FFCR, FFCR_FRAMES | FFCR_STOP_ON_FLUSH | FFCR_FLUSH);
	return await(tmc, TMC_FFCR, FFCR_FLUSH, 0) && is_ready(tmc);
}

/* Returns the status, having noted what it says of loss. */
static u32 stop_capture(const struct pmk_tmc *tmc, struct pmk_catch *caught)
{
	bool flushed = flush_and_stop(tmc);
	u32 status = readl(tmc->base + TMC_STS);

	caught->flags = PMK_TRACE_FRAMED;
	if (!flushed)
		caught->flags |= PMK_TRACE_GAP_AFTER;
	if (status & (STS_FULL | STS_MEMORY_ERROR))
		caught->flags |= PMK_TRACE_GAP_BEFORE;
	return status;
}

static bool start_etb(struct pmk_sink *sink)
{
	const struct pmk_tmc *tmc = container_of(sink, struct pmk_tmc, sink);

	if (!is_ready(tmc))
		return false;
	enable(tmc, MODE_CIRCULAR);
	return true;
}

static void stop_etb(struct pmk_sink *sink, struct pmk_catch *caught)
{
	const struct pmk_tmc *tmc = container_of(sink, struct pmk_tmc, sink);
	__le32 *words = (__le32 *)tmc->memory;
	size_t count;

	stop_capture(tmc, caught);
	/* Disabling it would discard them. */
	for (count = 0; count < tmc->size / sizeof(*words); count++) {
		u32 word = pmk_cs_read(tmc->base, TMC_RRD);

		if (word == RRD_END)
			break;
		words[count] = cpu_to_le32(word);
	}
	pmk_cs_write(tmc->base, TMC_CTL, 0);
	caught->data[0] = tmc->memory;
	caught->size[0] = ALIGN_DOWN(count * sizeof(*words), FRAME_SIZE);
}

static void write_address(const struct pmk_tmc *tmc, unsigned int low, unsigned int high)
{
	pmk_cs_write(tmc->base, low, lower_32_bits(tmc->address));
	pmk_cs_write(tmc->base, high, upper_32_bits(tmc->address));
}

static bool start_etr(struct pmk_sink *sink)
{
	const struct pmk_tmc *tmc = container_of(sink, struct pmk_tmc, sink);

	if (!is_ready(tmc))
		return false;
	pmk_cs_write(tmc->base, TMC_RSZ, tmc->size / sizeof(u32));
	pmk_cs_write(tmc->base, TMC_AXICTL,
		     AXICTL_NON_SECURE | AXICTL_CACHED | FIELD_PREP(AXICTL_BURST, tmc->burst) |
			     AXICTL_READS_CACHED);
	write_address(tmc, TMC_DBALO, TMC_DBAHI);
	/* SoC-600 resumes from these, and earlier ones reset them anyway. */
	write_address(tmc, TMC_RRP, TMC_RRPHI);
	write_address(tmc, TMC_RWP, TMC_RWPHI);
	pmk_cs_write(tmc->base, TMC_STS, pmk_cs_read(tmc->base, TMC_STS) & ~STS_FULL);
	enable(tmc, MODE_CIRCULAR);
	return true;
}

static void stop_etr(struct pmk_sink *sink, struct pmk_catch *caught)
{
	const struct pmk_tmc *tmc = container_of(sink, struct pmk_tmc, sink);
	u32 status = stop_capture(tmc, caught);
	size_t written = pmk_cs_read(tmc->base, TMC_RWP) - lower_32_bits(tmc->address);

	pmk_cs_write(tmc->base, TMC_CTL, 0);
	if (status & STS_MEMORY_ERROR || written > tmc->size) {
		caught->flags |= PMK_TRACE_GAP_BEFORE;
		return;
	}

	written = ALIGN_DOWN(written, FRAME_SIZE);
	if (status & STS_FULL) {
		caught->data[0] = tmc->memory + written;
		caught->size[0] = tmc->size - written;
	}
	caught->data[1] = tmc->memory;
	caught->size[1] = written;
	/* The CPU only reads it from now on, so no dirty line calls for handing it back. */
	dma_sync_single_for_cpu(tmc->dev, tmc->address, caught->size[0] + written, DMA_FROM_DEVICE);
}

static u64 etr_address_mask(const struct pmk_tmc *tmc)
{
	u32 devid = pmk_cs_read(tmc->base, CS_DEVID);
	u32 bits = FIELD_GET(DEVID_ADDRESS_BITS, devid);

	if (!(devid & DEVID_HAS_ADDRESS_BITS) || bits < 32 || bits > 52)
		bits = USUAL_ADDRESS_BITS;
	return DMA_BIT_MASK(bits);
}

static int make_etr_sink(struct pmk_tmc *tmc, size_t size)
{
	u32 authorised = pmk_cs_read(tmc->base, CS_AUTHSTATUS) & AUTHSTATUS_NS_INVASIVE;
	int err;

	if (authorised != AUTHSTATUS_NS_INVASIVE)
		return -EACCES;
	err = dma_set_mask_and_coherent(tmc->dev, etr_address_mask(tmc));
	if (err)
		return err;
	if (device_property_read_u32(tmc->dev, "arm,max-burst-size", &tmc->burst) ||
	    !FIELD_FIT(AXICTL_BURST, tmc->burst))
		tmc->burst = FIELD_MAX(AXICTL_BURST);
	tmc->size = size;
	tmc->memory = dma_alloc_noncoherent(tmc->dev, size, &tmc->address, DMA_FROM_DEVICE,
					    GFP_KERNEL | __GFP_NOWARN);
	if (!tmc->memory)
		return -ENOMEM;
	/* The allocator's zeroes may still be in the cache, and would land on top of the trace. */
	dma_sync_single_for_device(tmc->dev, tmc->address, size, DMA_FROM_DEVICE);
	tmc->sink.start = start_etr;
	tmc->sink.stop = stop_etr;
	return 0;
}

int pmk_tmc_make_sink(struct pmk_tmc *tmc, size_t size)
{
	if (pmk_tmc_kind(tmc->base) == PMK_TMC_ETR)
		return make_etr_sink(tmc, size);

	tmc->size = pmk_cs_read(tmc->base, TMC_RSZ) * sizeof(u32);
	tmc->memory = kvmalloc(tmc->size, GFP_KERNEL);
	tmc->sink.start = start_etb;
	tmc->sink.stop = stop_etb;
	return tmc->memory ? 0 : -ENOMEM;
}

int pmk_tmc_make_link(struct pmk_tmc *tmc)
{
	if (!is_ready(tmc))
		return -ETIMEDOUT;
	pmk_cs_write(tmc->base, TMC_BUFWM, 0);
	enable(tmc, MODE_HARDWARE_FIFO);
	return 0;
}

void pmk_tmc_release(struct pmk_tmc *tmc)
{
	if (pmk_cs_read(tmc->base, TMC_CTL) & CTL_CAPTURE) {
		flush_and_stop(tmc);
		pmk_cs_write(tmc->base, TMC_CTL, 0);
	}
	if (tmc->memory && pmk_tmc_kind(tmc->base) == PMK_TMC_ETR)
		dma_free_noncoherent(tmc->dev, tmc->size, tmc->memory, tmc->address,
				     DMA_FROM_DEVICE);
	else
		kvfree(tmc->memory);
}
