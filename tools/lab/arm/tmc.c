// SPDX-License-Identifier: GPL-2.0-only
/* The Trace Memory Controller of CoreSight SoC-400, as an ETF and as an ETR. */
#include "trace.h"

#define RSZ 0x004
#define STS 0x00c
#define RRD 0x010
#define RRP 0x014
#define RWP 0x018
#define TRG 0x01c
#define CTL 0x020
#define MODE 0x028
#define CBUFLEVEL 0x030
#define BUFWM 0x034
#define RRPHI 0x038
#define RWPHI 0x03c
#define AXICTL 0x110
#define DBALO 0x118
#define DBAHI 0x11c
#define FFSR 0x300
#define FFCR 0x304
#define REG(tmc, offset) ((tmc)->regs[(offset) / 4])

#define STS_FULL BIT(0)
#define STS_READY (BIT(2) | BIT(3))
#define STS_EMPTY BIT(4)
#define STS_MEMORY_ERROR BIT(5)
#define MODE_CIRCULAR 0
#define MODE_HARDWARE_FIFO 2
#define AXICTL_NONSECURE BIT(1)
#define AXICTL_SCATTER_GATHER BIT(7)
#define FFSR_STOPPED BIT(1)
#define FFCR_FORMAT (BIT(0) | BIT(1))
#define FFCR_FLUSH BIT(6)
#define FFCR_STOP_ON_FLUSH BIT(12)
#define FFCR_WRITABLE 0x7773
#define NO_MORE_DATA 0xffffffff

#define ETF_SIZE 65536
#define FRAME_SIZE 16
#define FRAME_FLAGS (FRAME_SIZE - 1)
#define FRAMES_PER_ID 8
#define NULL_ID 0

struct tmc {
	struct component component;
	uint8_t *ram; /* NULL for an ETR */
	uint32_t regs[FFCR / 4 + 1];
	bool running; /* enabled, and not yet stopped */
	uint32_t status;
	uint64_t base;
	uint64_t read, write, unread; /* in bytes, from the base */

	uint8_t frame[FRAME_SIZE];
	unsigned int filled;
	unsigned int nr_frames;
	uint8_t id;
};

static uint8_t etf_ram[ETF_SIZE];

/* Both are 128 bits wide. The ETR has 40 address bits and no scatter-gather. */
struct tmc etf = {
	.component = { .part = 0x001bb961, .configuration = 0x480, .type = 0x32 },
	.ram = etf_ram,
	.regs = { [RSZ / 4] = ETF_SIZE / 4 },
};

struct tmc etr = {
	.component = { .part = 0x001bb961, .configuration = 0x1510440, .type = 0x21 },
};

static uint64_t size_of(const struct tmc *tmc)
{
	return REG(tmc, RSZ) * 4ULL & ~(FRAME_SIZE - 1ULL);
}

static bool store(struct tmc *tmc, struct cpu *cpu)
{
	if (tmc->ram) {
		memcpy(tmc->ram + tmc->write, tmc->frame, FRAME_SIZE);
		return true;
	}
	return (REG(tmc, AXICTL) & (AXICTL_NONSECURE | AXICTL_SCATTER_GATHER)) ==
		       AXICTL_NONSECURE &&
	       size_of(tmc) && tmc->base >= RAM_BASE &&
	       guest_write_physical(cpu, tmc->base + tmc->write, tmc->frame, FRAME_SIZE);
}

static void end_frame(struct tmc *tmc, struct cpu *cpu)
{
	if (tmc->running && store(tmc, cpu)) {
		tmc->write = (tmc->write + FRAME_SIZE) % size_of(tmc);
		tmc->unread = MIN(tmc->unread + FRAME_SIZE, size_of(tmc));
		if (!tmc->write)
			tmc->status |= STS_FULL;
		if (tmc->status & STS_FULL)
			tmc->read = tmc->write;
	} else {
		tmc->status |= STS_MEMORY_ERROR;
		tmc->running = false;
	}
	memset(tmc->frame, 0, FRAME_SIZE);
	tmc->filled = 0;
	tmc->nr_frames++;
}

static void advance(struct tmc *tmc, struct cpu *cpu)
{
	if (++tmc->filled == (REG(tmc, FFCR) & FFCR_FORMAT ? FRAME_FLAGS : FRAME_SIZE))
		end_frame(tmc, cpu);
}

/*
 * Only an even byte can hold an ID. After one that holds data, the two change
 * places, and the flag says that the data still belongs to the old ID.
 */
static void put_id(struct tmc *tmc, struct cpu *cpu, uint8_t id)
{
	unsigned int even = tmc->filled & ~1, flag = BIT(even / 2);

	if (tmc->filled != even) {
		tmc->frame[even + 1] = tmc->frame[even] | !!(tmc->frame[FRAME_FLAGS] & flag);
		tmc->frame[FRAME_FLAGS] |= flag;
	}
	tmc->frame[even] = id << 1 | 1;
	tmc->id = id;
	advance(tmc, cpu);
}

/* Bit 0 of an even byte tells data from an ID, so the data's own goes among the flags. */
static void put_data(struct tmc *tmc, struct cpu *cpu, uint8_t byte)
{
	if (tmc->filled % 2 == 0 && (REG(tmc, FFCR) & FFCR_FORMAT)) {
		tmc->frame[FRAME_FLAGS] |= (byte & 1) << tmc->filled / 2;
		byte &= ~1;
	}
	tmc->frame[tmc->filled] = byte;
	advance(tmc, cpu);
}

bool tmc_receive(struct tmc *tmc, struct cpu *cpu, uint8_t id, const uint8_t *bytes, size_t size)
{
	if (REG(tmc, MODE) != MODE_CIRCULAR)
		return tmc->running && REG(tmc, MODE) == MODE_HARDWARE_FIFO;

	for (size_t i = 0; i < size && tmc->running; i++) {
		/* The ID is repeated now and then, for a reader of a buffer that has wrapped. */
		if ((REG(tmc, FFCR) & FFCR_FORMAT) &&
		    (id != tmc->id || (!tmc->filled && tmc->nr_frames % FRAMES_PER_ID == 0)))
			put_id(tmc, cpu, id);
		put_data(tmc, cpu, bytes[i]);
	}
	return false;
}

static void pad_frame(struct tmc *tmc, struct cpu *cpu)
{
	if (!(REG(tmc, FFCR) & FFCR_FORMAT))
		put_data(tmc, cpu, 0x01);
	else if (tmc->filled)
		put_id(tmc, cpu, NULL_ID);
	if (tmc->filled)
		end_frame(tmc, cpu);
}

/* A flush ends once software has seen that it has not. */
static void finish_flush(struct tmc *tmc, struct cpu *cpu)
{
	if (!(REG(tmc, FFCR) & FFCR_FLUSH))
		return;
	REG(tmc, FFCR) &= ~FFCR_FLUSH;
	if (!tmc->running)
		return;
	packet_flush(trace_unit_of(cpu));
	if (!(REG(tmc, FFCR) & FFCR_STOP_ON_FLUSH))
		return;
	if (REG(tmc, MODE) == MODE_CIRCULAR)
		pad_frame(tmc, cpu);
	tmc->running = false;
}

static void write_control(struct tmc *tmc, bool enable)
{
	if (enable == REG(tmc, CTL))
		return;
	REG(tmc, CTL) = enable;
	tmc->running = enable;
	if (!enable)
		return;
	if (!tmc->ram)
		tmc->base = (uint64_t)FIELD(REG(tmc, DBAHI), 7, 0) << 32 | (REG(tmc, DBALO) & ~0xf);
	tmc->status = 0;
	tmc->read = tmc->write = tmc->unread = 0;
	tmc->filled = tmc->nr_frames = 0;
	tmc->id = NULL_ID;
	memset(tmc->frame, 0, FRAME_SIZE);
}

static void move_read_pointer(struct tmc *tmc, uint32_t address)
{
	uint32_t offset = (address - tmc->base) & ~(FRAME_SIZE - 1);

	if (offset >= size_of(tmc) || offset == tmc->read)
		return;
	tmc->read = offset;
	tmc->unread = (tmc->write + size_of(tmc) - offset) % size_of(tmc);
}

static uint32_t read_data(struct tmc *tmc, struct cpu *cpu)
{
	uint32_t word;

	if (tmc->running || !REG(tmc, CTL) || !tmc->unread)
		return NO_MORE_DATA;
	if (!tmc->ram)
		qemu_plugin_read_memory_hwaddr(tmc->base + tmc->read, cpu->buffer, sizeof(word));
	memcpy(&word, tmc->ram ? tmc->ram + tmc->read : cpu->buffer->data, sizeof(word));
	if (!tmc->component.unlocked) {
		MISUSE("a TMC's RRD was read while locked, which does not advance it.");
		return word;
	}
	tmc->read = (tmc->read + sizeof(word)) % size_of(tmc);
	tmc->unread -= sizeof(word);
	return word;
}

static uint32_t read_register(struct tmc *tmc, struct cpu *cpu, unsigned int offset)
{
	switch (offset) {
	case STS:
		return tmc->status | (tmc->running ? 0 : STS_READY) | (tmc->unread ? 0 : STS_EMPTY);
	case RRD:
		return read_data(tmc, cpu);
	case RRP:
	case RRPHI:
		return (tmc->base + tmc->read) >> (offset == RRP ? 0 : 32);
	case RWP:
	case RWPHI:
		return (tmc->base + tmc->write) >> (offset == RWP ? 0 : 32);
	case CBUFLEVEL:
		return tmc->unread / 4;
	case FFSR:
		return tmc->running ? !!(REG(tmc, FFCR) & FFCR_FLUSH) : FFSR_STOPPED;
	default:
		return offset <= FFCR ? REG(tmc, offset) : 0;
	}
}

static void write_register(struct tmc *tmc, unsigned int offset, uint32_t value)
{
	switch (offset) {
	case CTL:
		write_control(tmc, value & 1);
		break;
	case FFCR:
		if (REG(tmc, CTL))
			value = (value & ~FFCR_FORMAT) |
				(REG(tmc, FFCR) & (FFCR_FORMAT | FFCR_FLUSH));
		REG(tmc, FFCR) = value & FFCR_WRITABLE & ~(tmc->running ? 0 : FFCR_FLUSH);
		break;
	case RRP:
		if (!tmc->running)
			move_read_pointer(tmc, value);
		break;
	case RSZ:
	case AXICTL:
	case DBALO:
	case DBAHI:
		if (tmc->ram)
			break;
		G_GNUC_FALLTHROUGH;
	case MODE:
	case TRG:
	case BUFWM:
		if (REG(tmc, CTL))
			MISUSE("TMC register %#x was written while capture was enabled.", offset);
		else
			REG(tmc, offset) = value;
		break;
	}
}

void tmc_access(struct tmc *tmc, struct cpu *cpu, struct access *access)
{
	if (component_access(&tmc->component, access))
		return;
	if (access->write) {
		write_register(tmc, access->reg, access->value);
		return;
	}
	access->value = read_register(tmc, cpu, access->reg);
	if (access->reg == FFCR || access->reg == FFSR || access->reg == STS)
		finish_flush(tmc, cpu);
}
