#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Each way to name a region, and each output format, through the module.
#
# make test: skylake
# make test-all: neoverse

# shellcheck source=selftests/exact.sh
. "${0%/*}/../exact.sh"

by_address()
{
	local start end

	need_pmu
	nm "$1" >symbols
	start=0x$(sed -n 's/ T region$//p' symbols)
	end=0x$(sed -n 's/ T region_end$//p' symbols)
	count addresses --start "$start" --end "$end" -- "$1" calls 10 2
	expect_exact addresses 2
	count names --start region --end "region+$((end - start))" -- "$1" calls 10 2
	expect_exact names 2
}

# Each pass runs to the next arrival, and the exit ends the last.
start_equals_end()
{
	need_pmu
	count passes --start loop_head --end loop_head -- "$known" loop_head 5
	answer='{"instructions":2,"branches":1,"cond-branches":1}'
	expect_passes passes 'length == 5 and (.[:4] | all(.[]; right and exact)) and
		(.[4].complete | not)'
}

# Five calls, each of 4 + 100 * 4 + 1 instructions.
in_format()
{
	need_pmu
	succeed pmk count -e instructions --function region "$@" -- "$known" syscalls 100 5
}

as_table()
{
	in_format
	expect_match "$err" 'raw'
	expect_match "$err" 'min +median +p99 +max'
	expect_match "$err" 'instructions[^'$'\n'']* 2,?025 '
	expect_match "$err" ' 405 +405 +405 +405'
	expect_match "$out" '^\{[^'$'\n'']*\}$'
}

as_csv()
{
	in_format --format csv -o file
	expect_eq "$err" "" "standard error"
	expect_eq "$(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		{ printf "%s:%s:%s ", $at["pass"], $at["instructions"], $at["instructions.exact"] }' \
		file)" "0:405:true 1:405:true 2:405:true 3:405:true 4:405:true "
}

as_json()
{
	in_format --format json -o file
	expect_json file '.[0].summary.regions[0] | .passes == 5 and (.events.instructions |
		[.min, .median, .p99, .max] == [405, 405, 405, 405] and .total == 2025 and .exact and
		.raw + (.corrections | add) == .total)'
}

as_jsonl()
{
	in_format --format jsonl -o file
	expect_json file 'map(.pass) == [0, 1, 2, 3, 4] and all(.[];
		.tid > 0 and .cpu >= 0 and .ns > 0 and .complete and
		(.events.instructions | .value == 405 and .raw >= 405 and .exact and .why == null) and
		(["irqs", "nmis", "smis", "faults", "syscalls", "switches", "migrations"] -
			(.noise | keys) == []))'
}

never_exact()
{
	need_pmu
	succeed pmk count -e cycles --format jsonl -o file --function region -- "$known" loop 1000
	expect_json file '.[0].events.cycles | .value > 0 and .exact == false and (.why | length > 0)'
}

statuses()
{
	run pmk count -- sh -c 'exit 3'
	expect_eq "$status" 3
	# shellcheck disable=SC2016 # the inner shell expands it
	run pmk count -- sh -c 'kill -TERM $$'
	expect_eq "$status" 143
}

check "addresses and symbols in a PIE" by_address "$known"
check "addresses and symbols at fixed addresses" by_address "$known-nopie"
check "a start that equals the end" start_equals_end
check "a table, on standard error" as_table
check "CSV" as_csv
check "JSON" as_json
check "JSON lines" as_jsonl
check "cycles are never exact" never_exact
check "the status is the program's" statuses
run_checks
