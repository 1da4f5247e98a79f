#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# After every other test, since groups run in the order of their names.
#
# make test-debug: skylake

# shellcheck source=selftests/lib.sh
. "${0%/*}/../lib.sh"

readonly KMEMLEAK=/sys/kernel/debug/kmemleak

# kmemleak reports what is five seconds old, and unreachable in two scans.
no_leak()
{
	[ -e "$KMEMLEAK" ] || skip "this kernel has no kmemleak"
	defer load_module
	rmmod pmk
	sleep 6
	echo scan >"$KMEMLEAK"
	echo scan >"$KMEMLEAK"
	expect_eq "$(<"$KMEMLEAK")" "" "kmemleak's report"
}

check "the module leaked nothing" no_leak
run_checks
