// SPDX-License-Identifier: GPL-2.0-only
/*
 * branchy ROUNDS
 *
 * Something to profile: each round sorts random numbers, with calls through a
 * pointer and branches that no pattern predicts. Most of the time goes to sift().
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 1000

static __attribute__((noinline)) bool is_less(long a, long b)
{
	return a < b;
}

static bool (*volatile compare)(long a, long b) = is_less;

static __attribute__((noinline, noclone)) void sift(long *heap, size_t at, size_t count)
{
	long value = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && compare(heap[child], heap[child + 1]))
			child++;
		if (!compare(value, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = value;
}

static __attribute__((noinline, noclone)) long median_of_random(void)
{
	long heap[COUNT];

	for (size_t i = 0; i < COUNT; i++)
		heap[i] = random();
	for (size_t i = COUNT / 2; i--;)
		sift(heap, i, COUNT);
	for (size_t count = COUNT - 1; count > COUNT / 2; count--) {
		heap[0] = heap[count];
		sift(heap, 0, count);
	}
	return heap[0];
}

int main(int argc, char **argv)
{
	long sum = 0;

	for (long rounds = argc > 1 ? atol(argv[1]) : 1; rounds > 0; rounds--)
		sum += median_of_random();
	printf("%ld\n", sum);
	return 0;
}
