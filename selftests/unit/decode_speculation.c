// SPDX-License-Identifier: GPL-2.0-only
/*
 * Trace that commits and cancels, sound and corrupt. The lab has a newer OpenCSD.
 *
 * make test: host skylake
 */
#include <kselftest_harness.h>

#include "traces.h"

#define PATIENCE 900 /* seconds, for a busy lab */
#define DEPTH 32

#define COMMIT(count) 0x2d, count
#define CANCEL(count) 0x2e, count
#define MISPREDICT 0x30
#define EXCEPTION 0x06, 0x1d
#define CONTEXT 0x81, 0x30
#define TIMESTAMP 0x02, 0x01

/* The ranges of one round of the loop, but for the last one's atom. */
#define ROUND "10 400880 40088c E\n10 4005a0 4005a8 E\n10 40088c 400898 "

FIXTURE(speculation)
{
	struct bytes trace;
};

FIXTURE_SETUP(speculation)
{
	enter_scratch();
	write_program("program", 1);
	put_start(&self->trace, SORT);
}

FIXTURE_TEARDOWN(speculation)
{
	leave_scratch();
}

static const char *ranges_of(struct bytes *trace, uint32_t depth)
{
	write_snapshot(trace, "source_data");
	write_unit("ETE", 1, depth);
	return DECODE(".", "ranges");
}

/* What came before is one gap, and a sound round after it is decoded. */
static bool recovers(struct bytes *trace, uint32_t depth)
{
	put_start(trace, SORT);
	put_round(trace, "N", 0);
	if (depth)
		PUT(trace, COMMIT(3));
	return !strcmp(ranges_of(trace, depth), ROUND "N\n") &&
	       result.counts.gaps[PMK_GAP_CORRUPT] == 1;
}

TEST_F(speculation, what_is_taken_back_did_not_run)
{
	put_round(&self->trace, "E", 0);
	put_address(&self->trace, 0x400888);
	put_atoms(&self->trace, "E");
	put_exception(&self->trace, RAND);
	PUT(&self->trace, COMMIT(1), CANCEL(2), MISPREDICT, COMMIT(2));
	EXPECT_STREQ(ROUND "N\n", ranges_of(&self->trace, DEPTH));
	EXPECT_EQ(0, result.counts.exceptions);
	EXPECT_STREQ("", result.messages);
}

TEST_F(speculation, a_misprediction_needs_an_atom)
{
	self->trace.size = 0;
	put_sync(&self->trace);
	for (int i = 0; i < 100; i++)
		put_address(&self->trace, SORT);
	PUT(&self->trace, MISPREDICT);
	EXPECT_TRUE(recovers(&self->trace, DEPTH));
}

TEST_F(speculation, a_misprediction_cannot_pass_an_exception)
{
	put_atoms(&self->trace, "E");
	put_exception(&self->trace, RAND);
	PUT(&self->trace, MISPREDICT, COMMIT(2));
	EXPECT_TRUE(recovers(&self->trace, DEPTH));
}

TEST_F(speculation, an_exception_is_not_committed_before_its_address)
{
	PUT(&self->trace, EXCEPTION, COMMIT(1));
	EXPECT_TRUE(recovers(&self->trace, DEPTH));
	put_start(&self->trace, SORT);
	PUT(&self->trace, EXCEPTION, COMMIT(1));
	EXPECT_TRUE(recovers(&self->trace, 0));
}

TEST_F(speculation, no_more_is_cancelled_than_is_in_doubt)
{
	put_atoms(&self->trace, "E");
	PUT(&self->trace, CANCEL(2));
	EXPECT_TRUE(recovers(&self->trace, DEPTH));
}

/* OpenCSD would take back the atom before it too. */
TEST_F(speculation, a_cancelled_source_address_is_a_gap)
{
	put_atoms(&self->trace, "E");
	put_long_address(&self->trace, 0xb8, 0x4005a4);
	PUT(&self->trace, CANCEL(1));
	EXPECT_TRUE(recovers(&self->trace, DEPTH));
}

TEST_F(speculation, a_trace_does_not_start_deeper_than_its_unit_goes)
{
	self->trace.size = 12;
	PUT(&self->trace, 0x01, 0x04, 1, EXCEPTION);
	EXPECT_TRUE(recovers(&self->trace, 0));
}

TEST_F(speculation, timestamps_outlive_what_is_cancelled)
{
	for (int i = 0; i < 100; i++) {
		put_address(&self->trace, SORT);
		put_round(&self->trace, "EE", 0);
		PUT(&self->trace, TIMESTAMP, CANCEL(1), MISPREDICT, COMMIT(3));
	}
	EXPECT_HAS(ranges_of(&self->trace, DEPTH), ROUND "N\n" ROUND "N\n");
	EXPECT_EQ(800, result.counts.instructions);
	EXPECT_STREQ("", result.messages);
}

/* This one is sound, but OpenCSD 1.3.3 would step over the atom and out of its queue. */
TEST_F(speculation, a_buried_address_is_decoded_or_a_gap)
{
	put_round(&self->trace, "", 0);
	PUT(&self->trace, COMMIT(2));
	put_atoms(&self->trace, "E");
	put_address(&self->trace, 0x400888);
	PUT(&self->trace, CONTEXT, CONTEXT, MISPREDICT, COMMIT(1));
	if (strcmp(ranges_of(&self->trace, DEPTH), ROUND "N\n")) {
		EXPECT_STREQ("10 400880 40088c E\n10 4005a0 4005a8 E\n", result.text);
		EXPECT_EQ(1, result.counts.gaps[PMK_GAP_CORRUPT]);
	}
}

TEST_F(speculation, an_absurd_depth_is_refused)
{
	ranges_of(&self->trace, UINT32_MAX);
	EXPECT_REFUSAL("TRCIDR8");
}

TEST_F_TIMEOUT(speculation, the_decoder_recovers_from_any_order_of_packets, PATIENCE)
{
	static const uint8_t packets[][2] = {
		{ 0xf7, 0x70 }, { 0xf6, 0xfd },	      { 0x90, 0x70 }, { 0x95, 0x22 },
		{ CONTEXT },	{ 0x04, 0x70 },	      { 0x0a, 0x70 }, { 0xb0, 0x70 },
		{ 0x31, 0x70 }, { 0x34, 0x70 },	      { 0x39, 0x70 }, { 0x2f, 1 },
		{ EXCEPTION },	{ TIMESTAMP },	      { COMMIT(1) },  { COMMIT(3) },
		{ CANCEL(1) },	{ MISPREDICT, 0x70 },
	};

	srandom(1);
	for (uint32_t depth = 0; depth <= DEPTH; depth = 2 * depth ?: 1) {
		for (int i = 0; i < 5000; i++) {
			put_start(&self->trace, SORT);
			for (int j = 0; j < 12; j++)
				put(&self->trace, packets[random() % ARRAY_SIZE(packets)], 2);
			put_overflow(&self->trace);
		}
		put_start(&self->trace, 0x400898);
		put_exception(&self->trace, 0x4008a0);
		PUT(&self->trace, COMMIT(!!depth));
		ranges_of(&self->trace, depth);
		ASSERT_EQ(0, result.status);
		EXPECT_HAS(result.text + strlen(result.text) - 19, "10 400898 4008a0 E\n");
	}
}

TEST_HARNESS_MAIN
