#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# make test: skylake broadwell
# make test-all: pmu
# shellcheck disable=SC2016 # jq's variables

# shellcheck source=selftests/exact.sh
. "${0%/*}/../exact.sh"

readonly ROUNDS=300000 PERIOD=10007

# sample EVENTS PMK_OPTION...: one pass of a loop, on one core type.
sample()
{
	need_pmu
	succeed pmk sample --cpu 0 -c "$PERIOD" --start region --end region_end -e "$@" -- \
		"$known" loop "$ROUNDS" 1
	answer=${out##*$'\n'}
}

twins_agree_and_add_up()
{
	set_knob skid=20
	sample "$1,$1" --format jsonl -o samples
	expect_passes samples "map([.events[].raw]) | length > 0.9 * $ROUNDS / $PERIOD and
		all(.[]; length == 2 and .[0] == .[1])"
	expect_passes samples "map(.events.$1.value) | add == \$answer.$1"
	expect_passes samples 'map(.remainder) | last and (.[:-1] | any | not)'
	expect_passes samples ".[:-1] | all(.[]; .events.$1.raw - $PERIOD | fabs < $PERIOD / 10)"
}

profile_names_the_function()
{
	sample instructions,branches --format jsonl --profile -o profile
	expect_passes profile '.[0] | .percent > 90 and (.file | endswith("/known"))'
	expect_passes profile 'map(.branches) | add == $answer.branches'
}

# Another boot has its kernel elsewhere, and another build its functions.
saved_run_gets_no_stale_name()
{
	need_pmu
	cp "$known" program
	succeed pmk sample --cpu 0 -e instructions:uk -c 100003 --save run -- ./program loop "$ROUNDS"
	expect_match "$err" 'program +loop_body'
	expect_match "$err" '\[kernel\] +[a-z_]'
	cp program new
	mv new program
	succeed pmk report run
	expect_match "$out" 'program +-'
	[[ ! $out =~ loop_body|\[kernel\]\ +[a-z_] ]] || fail "a stale name in: $out"
}

table_says_that_all_is_well()
{
	sample branches,branches
	expect_match "$err" 'remainder add up to the totals'
	expect_match "$err" 'twins branches and branches#2 agree in all [0-9]+ samples'
}

threads_are_followed()
{
	need_pmu
	succeed pmk sample -e instructions -c "$PERIOD" --format jsonl -o samples -- \
		"$programs/locks" atomics 2 100000 0
	expect_json samples 'map(select(.symbol | test("add")?).tid) | unique | length == 2'
}

off_by_one_is_reported()
{
	sample cycles,r3c
	expect_match "$err" 'twins cycles and r3c are off by one'
	succeed pmk calibrate --format jsonl -o report
	expect_json report 'map(select(.probe == "twin skew") | [.event, .counted]) ==
		[["instructions", 0], ["branches", 0], ["cycles", 1]]'
}

period_errata_are_respected()
{
	expect_refusal 'BDM11.*-c 960' pmk sample -e INST_RETIRED:PREC_DIST -c 1000 -- true
	sample INST_RETIRED:PREC_DIST,instructions -c 9984 --format jsonl -o samples
	expect_passes samples 'map(.events.instructions.value) | add == $answer.instructions'
}

bad_input_is_refused()
{
	need_pmu
	expect_refusal "'time'" pmk sample -e time -- true
	expect_refusal 'period' pmk sample -c 0 -- true
	count_range passes loop 10 1 --save counted
	sample "$exact_events" --save sampled
	expect_refusal 'differ in .*their sampling' pmk report counted sampled
	expect_refusal 'one region' pmk sample --function acquire --function main -- "$programs/locks"
}

check "twin instructions agree under skid, and add up" twins_agree_and_add_up instructions
check "twin branches agree under skid, and add up" twins_agree_and_add_up branches
check "the profile is by function" profile_names_the_function
check "a saved run gets no stale name" saved_run_gets_no_stale_name
check "the table reports both checks" table_says_that_all_is_well
check "threads are followed" threads_are_followed
check_on broadwell "Broadwell's off-by-one is reported" off_by_one_is_reported
check_on broadwell "Broadwell's period errata are respected" period_errata_are_respected
check "bad input is refused" bad_input_is_refused
run_checks
