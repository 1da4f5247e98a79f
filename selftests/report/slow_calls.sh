#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Slow passes are blamed on what made them slow. An emulator's host can stall
# any pass at any point, so what needs a quiet one is left to the full run.
#
# make test: skylake nopmu
# make test-all: pmu

# shellcheck disable=SC2016 # the dollars are jq's
# shellcheck source=selftests/lib.sh
. "${0%/*}/../lib.sh"

readonly ROUNDS=3000 SMI_MACHINES="skylake broadwell hybrid zen2 zen4"

# record MILLISECONDS TROUBLE [PMK_OPTION...]: leave the run in run.pmk, and its
# slow passes in slow.json. pmk keeps off the program's CPU.
record()
{
	local try

	for try in 1 2 4 8; do
		succeed taskset -c 0 pmk count -e time --outliers --function work --cpu 1 \
			--save run.pmk "${@:3}" -- "$programs/slow_calls" $((try * $1)) "$ROUNDS" "$2"
		((out < 200)) || break
	done
	calls=$out
	table=$err
	pmk report --outliers --by region --format json run.pmk | jq '.outliers[0]' >slow.json
}

# Prints a JSON array of the passes in which the module counted an SMI.
passes_with_smis()
{
	pmk report --format csv run.pmk | awk -F, '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == "noise.smis") smis = i; printf "[" }
		NR > 1 && $smis > 0 { printf "%s%s", comma, $3; comma = "," }
		END { print "]" }'
}

# start_smis PERIOD_MS
start_smis()
{
	defer lab-set smi_ms=0
	lab-set "smi_ms=$1" smi_us=50000
}

smis()
{
	start_smis 250
	record 3000 quiet
	expect_json slow.json '.[0].passes | map(select(.cause == "smi").pass) |
		length > 0 and . - $hit == []' --argjson hit "$(passes_with_smis)"
}

periodic_smis()
{
	start_smis 2000
	record 15000 quiet
	expect_json slow.json '.[0].passes | map(select(.cause == "smi")) |
		length >= 3 and (map(.pass) | sort) == $hit and all(.ns >= 50e6)' \
		--argjson hit "$(passes_with_smis)"
	expect_json slow.json '.[0].culprits[] | select(.cause == "smi") |
		.period_ns > 1.9e9 and .period_ns < 2.1e9'
	expect_match "$table" 'SMI [^'$'\n'']* every (1\.9|2\.0)[0-9] s'
}

uncounted_smis()
{
	start_smis 250
	record 3000 quiet --slower-than 40ms
	expect_json slow.json '.[0].passes | length > 0 and all(.cause != "smi" and .ns > 40e6)'
}

# The lab cannot deliver all of the timer's interrupts, so judge the passes that got many.
interrupt_storm()
{
	in_lab || skip "on silicon, a timer's interrupts are too cheap to slow a pass for certain"
	record 5000 storm
	expect_json slow.json '.[0].passes |
		map(select(any(.causes[]; .cause == "irq" and .count >= 10))) |
		length > 0 and length <= 2 * (map(select(.cause == "irq" and
		(.name | test("timer")))) | length)'
}

# A storm that never ends makes no pass stand out.
endless_storm()
{
	defer lab-set irq_hz=0
	lab-set irq_hz=20000
	record 2000 quiet
	expect_match "$table" 'in all passes.*interrupt reschedule +[0-9,]{3,} '
}

# tenth_calls TROUBLE CAUSE
tenth_calls()
{
	local least=1

	record 2000 "$1"
	[ -z "${PMK_TEST_FULL-}" ] || least=$((calls / 20))
	expect_json slow.json '.[0].passes | map(select(.cause == $cause and .pass % 10 == 9)) |
		length >= $least' --arg cause "$2" --argjson least "$least"
}

rival_task()
{
	record 3000 rival
	expect_json slow.json '.[0].culprits[] | select(.name == "rival") | .cause == "preempted"'
	pmk report --format trace-event run.pmk >trace.json
	expect_json trace.json '.[0].traceEvents | any(.name == "preempted by rival" and .dur > 0)'
}

# Each tenth call sleeps for 10 ms. The host may stall others too.
slow_samples()
{
	need_pmu
	succeed pmk sample -e instructions -c 5003 --slower-than 10ms --passes 100 --function work \
		--save run.pmk --format json -o run.json -- "$programs/slow_calls" 3000 "$ROUNDS" naps
	expect_json run.json '.[0] | (.samples | map(.pass) | unique) as $kept |
		($kept | length) == .summary.regions[0].passes and .summary.regions[0].ns.min >= 10e6 and
		[range(9; [$calls, 100] | min; 10)] - $kept == []' --argjson calls "$out"
}

check "only the slow passes keep their samples" slow_samples
check_on "$SMI_MACHINES" "only a pass that an SMI hit is blamed on one" smis
check_on nopmu "an SMI that nothing counts is not guessed at" uncounted_smis
check "page faults are named" tenth_calls faults fault
check "sleep is named" tenth_calls naps sleep
check "a rival task is named" rival_task
if [ "${PMK_TEST_FULL-}" ]; then
	check_on "$SMI_MACHINES" "each SMI is blamed, with the period" periodic_smis
	check "an interrupt storm is named" interrupt_storm
	check_on "$SMI_MACHINES nopmu" "an endless storm is named" endless_storm
fi
run_checks
