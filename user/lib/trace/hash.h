/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_HASH_H
#define PMK_HASH_H

#include <stddef.h>
#include <stdint.h>

/* A value of zero marks a free slot. */
struct pmk_slot {
	uint64_t key[2];
	union {
		uint64_t count;
		void *pointer;
	};
};

/* Maps two numbers to a count or a pointer. All zeros is an empty table. */
struct pmk_hash {
	struct pmk_slot *slots;
	size_t size;
	size_t used;
	unsigned int shift; /* leaves of a 64-bit number an index below @size */
};

#define PMK_GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static inline struct pmk_slot *pmk_hash_probe(const struct pmk_hash *hash, uint64_t a, uint64_t b)
{
	size_t i = ((a * PMK_GOLDEN_RATIO + b) * PMK_GOLDEN_RATIO) >> hash->shift;
	struct pmk_slot *slot = &hash->slots[i];

	while (slot->count && (slot->key[0] != a || slot->key[1] != b))
		if (++slot == hash->slots + hash->size)
			slot = hash->slots;
	return slot;
}

static inline void *pmk_hash_find(const struct pmk_hash *hash, uint64_t a, uint64_t b)
{
	return hash->size ? pmk_hash_probe(hash, a, b)->pointer : NULL;
}

static inline uint64_t pmk_hash_count(const struct pmk_hash *hash, uint64_t a, uint64_t b)
{
	return hash->size ? pmk_hash_probe(hash, a, b)->count : 0;
}

/* The key's slot, which is free if the key is new. It moves at the next call. */
struct pmk_slot *pmk_hash_slot(struct pmk_hash *hash, uint64_t a, uint64_t b);

/* Calls @release, if given, on each pointer. */
void pmk_hash_release(struct pmk_hash *hash, void (*release)(void *pointer));

#define pmk_hash_for_each(slot, hash)                                                             \
	for (struct pmk_slot *slot = (hash)->slots; slot && slot != (hash)->slots + (hash)->size; \
	     slot++)                                                                              \
		if (slot->count)

/* Zeroed memory for free(), which starts on a cache line. */
void *pmk_allocate_table(size_t size);

/* Makes room in *@array, a pointer to @count items of @size bytes, for one more. */
int pmk_array_grow(void *array, size_t count, size_t size);

#endif /* PMK_HASH_H */
