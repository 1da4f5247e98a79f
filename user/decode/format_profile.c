// SPDX-License-Identifier: GPL-2.0-only
/* How often each span and each edge of one binary ran, as three optimizers read it. */
#include <inttypes.h>

#include "base/array.h"
#include "base/error.h"
#include "decode/format.h"
#include "decode/instruction.h"

struct profile {
	struct pmk_formatter formatter;
	const struct pmk_image *image; /* the one to profile, if no binary was given */
	struct pmk_hash chosen; /* its codes */
};

struct row {
	uint64_t from;
	uint64_t to;
	uint64_t count;
};

struct rows {
	struct row *rows;
	size_t count;
};

static int count_images(const struct pmk_profile *counts, struct pmk_hash *instructions)
{
	pmk_hash_for_each(entry, &counts->spans) {
		struct pmk_span span = pmk_profile_span(counts, entry);

		if (pmk_hash_add(instructions, (uintptr_t)span.code->image, 0,
				 span.count * span.instructions))
			return -1;
	}
	return 0;
}

/* The program that ran most; a library only if no program ran. */
static int choose_image(struct profile *profile)
{
	const struct pmk_image *image = profile->formatter.trace->images.first, *missing = NULL;
	const struct pmk_image *best[2] = { NULL, NULL };
	uint64_t most[2] = { 0, 0 };
	struct pmk_hash sums = {};
	int ret = count_images(&profile->formatter.profile, &sums);

	for (; !ret && image; image = image->next) {
		uint64_t instructions = pmk_hash_count(&sums, (uintptr_t)image, 0);
		bool library = pmk_image_is_library(image);

		if (instructions > most[library]) {
			most[library] = instructions;
			best[library] = image;
		}
		if (!library && image->misses && !instructions)
			missing = image;
	}
	pmk_hash_release(&sums, NULL);
	if (!ret && !best[false] && missing)
		return pmk_image_fail_missing(missing);
	profile->image = best[false] ?: best[true];
	return ret;
}

/* Plain dumps of memory go together, for a program often comes as one for each section. */
static bool is_chosen(const struct profile *profile, const struct pmk_image *image)
{
	if (profile->formatter.binary)
		return pmk_image_is(image, profile->formatter.binary) > 0;
	if (image == profile->image)
		return true;
	return image->is_dump && !image->binary && profile->image && !profile->image->binary;
}

static int choose(struct profile *profile)
{
	const struct pmk_profile *counts = &profile->formatter.profile;
	bool others = false;

	if (!profile->formatter.binary && choose_image(profile))
		return -1;
	for (size_t i = 0; i < counts->nr_codes; i++) {
		bool chosen = is_chosen(profile, counts->codes[i]->image);

		if (pmk_hash_add(&profile->chosen, (uintptr_t)counts->codes[i], 0, chosen))
			return -1;
		others |= !chosen;
	}
	if (others && profile->image)
		profile->formatter.options->warn(
			"this is the profile of %s; --binary chooses another",
			profile->image->path);
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->from != b->from)
		return a->from < b->from ? -1 : 1;
	return a->to < b->to ? -1 : a->to > b->to;
}

static int add_row(struct rows *rows, uint64_t from, uint64_t to, uint64_t count)
{
	if (pmk_array_grow(&rows->rows, rows->count, sizeof(*rows->rows)))
		return -1;
	rows->rows[rows->count++] = (struct row){ from, to, count };
	return 0;
}

/* Sorts them, and adds up those that are alike. */
static void merge_rows(struct rows *rows)
{
	size_t count = rows->count;

	if (count)
		qsort(rows->rows, count, sizeof(*rows->rows), compare_rows);
	rows->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (rows->count && !compare_rows(&rows->rows[i], &rows->rows[rows->count - 1]))
			rows->rows[rows->count - 1].count += rows->rows[i].count;
		else
			rows->rows[rows->count++] = rows->rows[i];
	}
}

/* What stands before, between and after the three numbers of a line. */
struct layout {
	const char *words[4];
};

struct dialect {
	struct layout leg;
	struct layout branch;
	bool counted; /* each section starts with its number of lines */
	bool has_addresses; /* a section between the two, which may be empty */
	bool file_offsets; /* in place of addresses */
	bool joins_blocks; /* it learns that one fell through to the next only from a span of both */
	const uint64_t *outside; /* stands for the source of a branch from another binary */
};

static void put_rows(struct pmk_writer *writer, const struct rows *rows,
		     const struct layout *layout, bool counted)
{
	if (counted)
		pmk_put_format(writer, "%zu\n", rows->count);
	for (size_t i = 0; i < rows->count; i++) {
		const struct row *row = &rows->rows[i];

		pmk_put(writer, layout->words[0]);
		pmk_commit(writer, pmk_hex(pmk_reserve(writer, 16), row->from));
		pmk_put(writer, layout->words[1]);
		pmk_commit(writer, pmk_hex(pmk_reserve(writer, 16), row->to));
		pmk_put(writer, layout->words[2]);
		pmk_put_u64(writer, row->count);
		pmk_put(writer, layout->words[3]);
	}
}

static const struct pmk_binary *binary_of(const struct profile *profile)
{
	return profile->image ? profile->image->binary : profile->formatter.binary;
}

static bool is_inside(const struct profile *profile, const struct pmk_code *code)
{
	return pmk_hash_count(&profile->chosen, (uintptr_t)code, 0);
}

static uint64_t address_of(const struct profile *profile, const struct dialect *dialect,
			   const struct pmk_code *code, uint32_t offset)
{
	uint64_t address = pmk_code_address(code, offset);
	const Elf64_Phdr *segment = NULL;

	if (dialect->file_offsets && binary_of(profile))
		segment = pmk_binary_segment(binary_of(profile), address);
	return segment ? address - segment->p_vaddr + segment->p_offset : address;
}

static int collect_spans(const struct profile *profile, const struct dialect *dialect,
			 struct rows *rows)
{
	pmk_hash_for_each(entry, &profile->formatter.profile.spans) {
		struct pmk_span span = pmk_profile_span(&profile->formatter.profile, entry);

		if (is_inside(profile, span.code) &&
		    add_row(rows, address_of(profile, dialect, span.code, span.first),
			    address_of(profile, dialect, span.code, span.last), span.count))
			return -1;
	}
	return 0;
}

static int collect_edges(const struct profile *profile, const struct dialect *dialect,
			 struct rows *rows)
{
	pmk_hash_for_each(entry, &profile->formatter.profile.edges) {
		struct pmk_edge edge = pmk_profile_edge(&profile->formatter.profile, entry);
		bool inside = is_inside(profile, edge.from.code);

		if (!is_inside(profile, edge.to.code) || (!inside && !dialect->outside))
			continue;
		if (add_row(rows,
			    inside ?
				    address_of(profile, dialect, edge.from.code, edge.from.offset) :
				    *dialect->outside,
			    address_of(profile, dialect, edge.to.code, edge.to.offset), edge.count))
			return -1;
	}
	return 0;
}

/* Adds a span from the last instruction of each block to the next, as often as that followed. */
static int join_blocks(const struct profile *profile, struct rows *spans, const struct rows *edges)
{
	struct pmk_hash ends = {}, taken = {};
	int ret = 0;

	for (size_t i = 0; !ret && i < spans->count; i++)
		ret = pmk_hash_add(&ends, spans->rows[i].to, 0, spans->rows[i].count);
	for (size_t i = 0; !ret && i < edges->count; i++)
		ret = pmk_hash_add(&taken, edges->rows[i].from, 0, edges->rows[i].count);
	pmk_hash_for_each(end, &ends) {
		struct pmk_instruction last = pmk_instruction_at(binary_of(profile), end->key[0]);
		uint64_t count = end->count;

		if (last.kind == PMK_INSTRUCTION_CONDITIONAL)
			count -= MIN(count, pmk_hash_count(&taken, end->key[0], 0));
		else if (last.kind != PMK_INSTRUCTION_PLAIN && last.kind != PMK_INSTRUCTION_CALL)
			continue;
		if (count && !ret)
			ret = add_row(spans, end->key[0], end->key[0] + last.size, count);
	}
	pmk_hash_release(&ends, NULL);
	pmk_hash_release(&taken, NULL);
	return ret;
}

static int write_profile(struct pmk_formatter *formatter, const struct dialect *dialect)
{
	struct profile *profile = (struct profile *)formatter;
	struct rows legs = { 0 }, branches = { 0 };
	int ret;

	if (choose(profile))
		return -1;
	if (dialect->file_offsets && !binary_of(profile))
		formatter->options->warn(
			"with no ELF file the addresses are absolute, which AutoFDO does not match; give the program with --binary");
	ret = collect_spans(profile, dialect, &legs) ?: collect_edges(profile, dialect, &branches);
	if (!ret && dialect->joins_blocks && formatter->profile.has_blocks)
		ret = join_blocks(profile, &legs, &branches);
	merge_rows(&legs);
	merge_rows(&branches);
	if (!ret && !legs.count)
		ret = pmk_fail(
			"the profile would be empty, for no code of %s ran in the trace; choose another with --binary",
			formatter->binary ? formatter->binary->path : "the program");
	if (!ret) {
		put_rows(&formatter->writer, &legs, &dialect->leg, dialect->counted);
		if (dialect->has_addresses)
			pmk_put(&formatter->writer, "0\n");
		put_rows(&formatter->writer, &branches, &dialect->branch, dialect->counted);
	}
	free(legs.rows);
	free(branches.rows);
	return ret;
}

static void warn_of_dwarf_5(const struct pmk_formatter *formatter)
{
	const struct pmk_binary *binary = formatter->binary;
	Dwarf *dwarf = binary ? dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL) : NULL;
	Dwarf_Half version = 0;
	Dwarf_CU *unit;

	if (dwarf && !dwarf_get_units(dwarf, NULL, &unit, &version, NULL, NULL, NULL) &&
	    version >= 5)
		formatter->options->warn(
			"AutoFDO 0.19 makes an empty profile for %s, which has DWARF 5; build it with -gdwarf-4",
			binary->path);
	dwarf_end(dwarf);
}

static int write_autofdo(struct pmk_formatter *formatter)
{
	static const struct dialect dialect = {
		.leg = { { "", "-", ":", "\n" } },
		.branch = { { "", "->", ":", "\n" } },
		.counted = true,
		.has_addresses = true,
		.file_offsets = true,
	};

	warn_of_dwarf_5(formatter);
	return write_profile(formatter, &dialect);
}

static int write_llvm(struct pmk_formatter *formatter)
{
	static const uint64_t external = 1;
	static const struct dialect dialect = {
		.leg = { { "", "-", ":", "\n" } },
		.branch = { { "", "->", ":", "\n" } },
		.counted = true,
		.outside = &external,
	};

	return write_profile(formatter, &dialect);
}

static int write_bolt(struct pmk_formatter *formatter)
{
	static const uint64_t external;
	static const struct dialect dialect = {
		.leg = { { "F ", " ", " ", "\n" } },
		.branch = { { "B ", " ", " ", " 0\n" } },
		.joins_blocks = true,
		.outside = &external,
	};

	return write_profile(formatter, &dialect);
}

static void release(struct pmk_formatter *formatter)
{
	pmk_hash_release(&((struct profile *)formatter)->chosen, NULL);
}

#define PROFILE_FORMAT(word)                                  \
	const struct pmk_trace_format pmk_##word##_format = { \
		.name = #word,                                \
		.size = sizeof(struct profile),               \
		.keeps_profile = true,                        \
		.is_for_tools = true,                         \
		.finish = write_##word,                       \
		.release = release,                           \
	}

PROFILE_FORMAT(autofdo);
PROFILE_FORMAT(llvm);
PROFILE_FORMAT(bolt);
