#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# No record is lost at the default settings.
#
# make test: skylake
# make test-all: neoverse

# shellcheck source=selftests/exact.sh
. "${0%/*}/../exact.sh"

readonly PASSES=1000000

million_passes()
{
	local table

	need_pmu
	succeed pmk count --start straight --end straight_end -o table \
		-- "$known" straight 1 "$PASSES"
	expect_eq "$err" "" "standard error"
	table=$(<table)
	expect_match "$table" ': 1,000,000 passes'
	expect_match "$table" 'instructions +5,000,000 +exact'
	expect_match "$table" 'instructions +5 +5 +5 +5'
	expect_match "$table" 'branches +0 +exact'
}

check "$PASSES passes give as many records" million_passes
run_checks
