#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Interrupts move the raw count from run to run, and never the result.
#
# make test: skylake neoverse
# make test-all: pmu

# shellcheck source=selftests/exact.sh
. "${0%/*}/../exact.sh"

readonly BRANCHES=136066169

# A real machine has interrupts of its own.
need_interrupts()
{
	need_pmu
	! in_lab || set_knob irq_hz=5000
}

same_in_every_run()
{
	local run runs=10

	need_interrupts
	exact_events=branches
	[[ ${PMK_LAB_MACHINE:-skylake}@${PMK_LAB_KERNEL:-6.12} == skylake@6.12 ]] || runs=2
	for ((run = 0; run < runs; run++)); do
		count_range "run$run" runs "$BRANCHES" 1
	done
	cat run* >all
	expect_exact all "$runs" ".events.branches.value == $BRANCHES and .noise.irqs > 0"
	note "raw: $(jq -sc 'map(.events.branches.raw)' all)"
	if [[ $HOSTTYPE == x86_64 && $runs == 10 ]]; then
		expect_json all 'map(.events.branches.raw) | unique | length > 1'
	fi
}

# An interrupt can arrive on a trigger's own instruction, in a string or in a handler.
short_passes()
{
	need_interrupts
	count_range range "$@"
	expect_exact range "$3"
	count_call call "$@"
	expect_exact call "$3"
}

check "$BRANCHES branches in every run" same_in_every_run
check "many passes with no branch" short_passes straight 1 3000
check "many passes with signals" short_passes signals 10 300
check "many passes with strings" short_passes strings 2 300
run_checks
