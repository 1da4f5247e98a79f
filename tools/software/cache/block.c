// SPDX-License-Identifier: GPL-2.0-only
/* A lane's record of the program's pages, the blocks in them, and the branches to those. */
#include <string.h>

#include "software/cache/cpu.h"
#include "software/step/tracee.h"
#include "base/util.h"

/* Bounds on what one call of cache_reach() and an entry can use. */
#define RESERVE_ITEMS (1 << 17)
#define RESERVE_CODE (2 << 20)

struct cache_page *cache_get_page(struct cache_lane *lane, uint64_t pc)
{
	uint64_t address = pc - pc % CACHE_PAGE_SIZE;
	struct pmk_hash_entry *entry;

	if (lane->last_page && lane->last_page->address == address)
		return lane->last_page;
	entry = pmk_hash_get(&lane->pages, address, 0);
	if (entry && !entry->pointer)
		entry->pointer = calloc(1, sizeof(struct cache_page));
	lane->last_page = entry ? entry->pointer : NULL;
	if (lane->last_page)
		lane->last_page->address = address;
	return lane->last_page;
}

void cache_read_page(struct cache_lane *lane, struct cache_page *page)
{
	size_t size = 0;

	page->trust = cache_space_trust(lane->space, lane->tid, page->address);
	page->next_trust = cache_space_trust(lane->space, lane->tid,
					     page->address + CACHE_PAGE_SIZE);
	if (page->trust != CACHE_NOT_CODE)
		size = CACHE_PAGE_SIZE + (page->next_trust >= page->trust ? STEP_MAX_LENGTH : 0);
	page->size = size ? tracee_read(lane->tid, page->address, page->bytes, size) : 0;
	page->is_read = true;
}

static uint32_t *bucket_of(struct cache_page *page, uint64_t pc)
{
	return &page->buckets[pc % CACHE_PAGE_SIZE / CACHE_BUCKET_SIZE];
}

struct cache_block *cache_find_block(struct cache_lane *lane, struct cache_page *page, uint64_t pc)
{
	for (uint32_t at = *bucket_of(page, pc); at; at = lane->blocks[at].next)
		if (lane->blocks[at].pc == pc)
			return &lane->blocks[at];
	return NULL;
}

struct cache_block *cache_get_block(struct cache_lane *lane, uint64_t pc)
{
	struct cache_page *page = cache_get_page(lane, pc);
	struct cache_block *block = page ? cache_find_block(lane, page, pc) : NULL;

	if (block || !page)
		return block;
	block = &lane->blocks[lane->nr_blocks];
	*block = (struct cache_block){ .pc = pc, .next = *bucket_of(page, pc) };
	*bucket_of(page, pc) = lane->nr_blocks;
	cache_cpu_put_trap(lane->memory->stubs[lane->nr_blocks++]);
	return block;
}

void cache_add_link(struct cache_lane *lane, uint8_t *site, uint32_t owner, struct cache_block *to)
{
	lane->links[lane->nr_links] = (struct cache_link){ cache_offset(lane, site), owner,
							   to->links };
	to->links = lane->nr_links++;
	cache_cpu_aim(site, to->code ? cache_pointer(lane, to->code) :
				       lane->memory->stubs[cache_index_of(lane, to)]);
}

/* Copies are only ever appended, so a site below its owner's present copy is in a dead one. */
void cache_aim_links(struct cache_lane *lane, struct cache_block *block)
{
	for (uint32_t *at = &block->links; *at;) {
		struct cache_link *link = &lane->links[*at];
		uint32_t owner_code = lane->blocks[link->owner].code;

		if (link->owner && (!owner_code || link->site < owner_code)) {
			*at = link->next;
			continue;
		}
		cache_cpu_aim(cache_pointer(lane, link->site), cache_pointer(lane, block->code));
		at = &link->next;
	}
}

void cache_kill_block(struct cache_lane *lane, struct cache_block *block)
{
	uint8_t *code = cache_pointer(lane, block->code);

	if (!block->code)
		return;
	cache_cpu_put_trap(code);
	cache_cpu_publish(code, code + CACHE_STUB_SIZE);
	block->code = 0;
}

/* A page's last instruction may reach into the next. */
static bool may_reach(const struct cache_page *page, uint64_t start, uint64_t end)
{
	return page && page->address < end && page->address + 2 * CACHE_PAGE_SIZE > start;
}

static void kill_in_page(struct cache_lane *lane, struct cache_page *page, uint64_t start,
			 uint64_t end)
{
	bool is_inside = page && page->address + CACHE_PAGE_SIZE > start;

	if (!may_reach(page, start, end))
		return;
	page->is_read = false;
	for (size_t i = 0; i < ARRAY_SIZE(page->buckets); i++)
		for (uint32_t at = page->buckets[i]; at; at = lane->blocks[at].next)
			if (is_inside || lane->blocks[at].crosses_page)
				cache_kill_block(lane, &lane->blocks[at]);
}

void cache_kill_range(struct cache_lane *lane, uint64_t start, uint64_t end)
{
	uint64_t first = MAX(start - start % CACHE_PAGE_SIZE, CACHE_PAGE_SIZE) - CACHE_PAGE_SIZE;

	if ((end - first) / CACHE_PAGE_SIZE > lane->pages.size) {
		pmk_hash_for_each(entry, &lane->pages)
			kill_in_page(lane, entry->pointer, start, end);
		return;
	}
	for (uint64_t address = first; address < end; address += CACHE_PAGE_SIZE)
		kill_in_page(lane, pmk_hash_find(&lane->pages, address, 0), start, end);
}

static bool has_changed(const struct cache_lane *lane, const struct cache_page *page)
{
	uint8_t now[sizeof(page->bytes)];

	/* What cannot be read is gone, with its thread or by a call that is yet to be seen. */
	return page->is_read && page->trust == CACHE_STABLE &&
	       memcmp(now, page->bytes, tracee_read(lane->tid, page->address, now, page->size));
}

void cache_check_pages(struct cache_lane *lane, uint64_t start, uint64_t end)
{
	pmk_hash_for_each(entry, &lane->pages) {
		const struct cache_page *page = entry->pointer;

		if (!may_reach(page, start, end) || !has_changed(lane, page))
			continue;
		lane->space->ran_old_code = true;
		cache_space_distrust(lane->space);
		return;
	}
}

bool cache_is_full(const struct cache_lane *lane)
{
	size_t limit = lane->options.code_size ?: CACHE_CODE_SIZE;

	return (size_t)(lane->out - lane->memory->code) >
		       MIN(limit, CACHE_CODE_SIZE - RESERVE_CODE) ||
	       lane->nr_blocks > CACHE_MAX_BLOCKS - RESERVE_ITEMS ||
	       lane->nr_segments > CACHE_MAX_SEGMENTS - RESERVE_ITEMS ||
	       lane->nr_marks > CACHE_MAX_MARKS - RESERVE_ITEMS ||
	       lane->nr_links > CACHE_MAX_LINKS - RESERVE_ITEMS ||
	       lane->nr_literals > ARRAY_SIZE(lane->memory->literals) - RESERVE_ITEMS;
}

void cache_free_pages(struct cache_lane *lane)
{
	pmk_hash_release(&lane->pages, free);
	lane->last_page = NULL;
}
