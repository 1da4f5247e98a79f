#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Functions of the C library, as the distribution's own programs call them: the
# PMU and the step engine must agree on every pass.
#
# make test: skylake neoverse
# make test-all: pmu

# shellcheck source=selftests/exact.sh
. "${0%/*}/../exact.sh"

# agree FUNCTION COMMAND...
agree()
{
	local engine

	need_pmu
	seq 300 | rev >words
	for engine in module step; do
		count "$engine.jsonl" --engine "$engine" --no-aslr --passes 20 --function "$1" -- "${@:2}"
	done
	# shellcheck disable=SC2016 # jq's variable
	expect_json module.jsonl 'def counts: map(.events | map_values([.value, .exact]));
		length > 0 and all(.[]; .complete and all(.events[]; .exact)) and
		counts == ($step | counts)' --slurpfile step step.jsonl
}

check "sort: malloc" agree malloc sort words
check "sort: memchr, an IFUNC" agree memchr sort words
check "sort: strcoll, with its tail call" agree libc:strcoll sort words
check "sort: fwrite_unlocked" agree fwrite_unlocked sort words
check "gzip: read, a system call" agree read gzip -kf words
check "gzip: memset" agree memset env X=1 gzip -kf words
run_checks
