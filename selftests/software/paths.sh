#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The software engine gives the answers that the others must, with a stop at each
# point and with a log of them.
#
# make test: host
# make test-all: nopmu@6.1 v2
# weight: 8

engine=software
# shellcheck source=selftests/regions/libpaths.sh
. "${0%/*}/../regions/libpaths.sh"

exact_events=instructions,branches,cond-branches

known_answer()
{
	count_range range.jsonl "$1" 500 3 --engine software
	expect_exact range.jsonl 3
	[ "$1" != loop_head ] || return 0
	count_call call.jsonl "$1" 500 3 --engine software
	expect_exact call.jsonl 3
}

for scenario in straight loop_head loop calls faults syscalls signals illegal strings float; do
	check "known answer: $scenario" known_answer "$scenario"
done
check_paths

for i in "${!case_names[@]}"; do
	case_names+=("${case_names[i]}, logged")
	case_commands+=("export PMK_CACHE_LOGS=1; ${case_commands[i]}")
done
run_checks
