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
};

static inline struct pmk_slot *pmk_hash_probe(const struct pmk_hash *hash, uint64_t a, uint64_t b)
{
	const uint64_t golden = 0x9e3779b97f4a7c15ULL;
	size_t i = ((a * golden + b) * golden) >> 32;

	for (;; i++) {
		struct pmk_slot *slot = &hash->slots[i & (hash->size - 1)];

		if (!slot->count || (slot->key[0] == a && slot->key[1] == b))
			return slot;
	}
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
	for (struct pmk_slot *slot = (hash)->slots; slot != (hash)->slots + (hash)->size; slot++) \
		if (slot->count)

/* Makes room in *@array, a pointer to @count items of @size bytes, for one more. */
int pmk_array_grow(void *array, size_t count, size_t size);

#endif /* PMK_HASH_H */
