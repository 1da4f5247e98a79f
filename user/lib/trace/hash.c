// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "error.h"
#include "trace/hash.h"

#define FIRST_SIZE 16
#define CACHE_LINE 64

/* With calloc(), each page would fault twice: at the first probe, and at the first store. */
void *pmk_allocate_table(size_t size)
{
	void *table = aligned_alloc(CACHE_LINE, roundup(size, CACHE_LINE));

	if (!table) {
		pmk_fail("out of memory");
		return NULL;
	}
	return memset(table, 0, size);
}

static int enlarge(struct pmk_hash *hash)
{
	struct pmk_hash larger = { .size = hash->size * 4 ?: FIRST_SIZE };

	larger.shift = __builtin_clzll(larger.size - 1);
	larger.slots = pmk_allocate_table(larger.size * sizeof(*larger.slots));
	if (!larger.slots)
		return -1;
	pmk_hash_for_each(slot, hash) {
		*pmk_hash_probe(&larger, slot->key[0], slot->key[1]) = *slot;
		larger.used++;
	}
	free(hash->slots);
	*hash = larger;
	return 0;
}

struct pmk_slot *pmk_hash_slot(struct pmk_hash *hash, uint64_t a, uint64_t b)
{
	struct pmk_slot *slot;

	if (hash->used >= hash->size / 2 && enlarge(hash))
		return NULL;
	slot = pmk_hash_probe(hash, a, b);
	if (!slot->count) {
		slot->key[0] = a;
		slot->key[1] = b;
		hash->used++;
	}
	return slot;
}

void pmk_hash_release(struct pmk_hash *hash, void (*release)(void *pointer))
{
	if (release) {
		pmk_hash_for_each(slot, hash)
			release(slot->pointer);
	}
	free(hash->slots);
	*hash = (struct pmk_hash){ 0 };
}

/* The room is never stored: it is the next power of two. */
int pmk_array_grow(void *array, size_t count, size_t size)
{
	void *larger;

	if (count & (count - 1))
		return 0;
	larger = reallocarray(*(void **)array, 2 * count ?: 1, size);
	if (!larger)
		return pmk_fail("out of memory");
	*(void **)array = larger;
	return 0;
}
