#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Slow passes are blamed on what made them slow.
#
# make test: skylake nopmu
# make test-all: pmu

# shellcheck source=selftests/lib.sh
. "${0%/*}/../lib.sh"

readonly ROUNDS=3000

# record MILLISECONDS [TROUBLE] [PMK_OPTION...]: leave the run in run.pmk, and its
# slow passes in slow.json. pmk keeps off the program's CPU.
record()
{
	succeed taskset -c 0 pmk count -e time --outliers --function work --cpu 1 --save run.pmk \
		"${@:3}" -- "$programs/slow_calls" "$1" "$ROUNDS" "${2:-quiet}"
	calls=$out
	table=$err
	pmk report --outliers --by region --format json run.pmk | jq '.outliers[0]' >slow.json
}

# passes_where COLUMN LEAST: print a JSON array of the passes with so much in a column.
passes_where()
{
	pmk report --format csv run.pmk | awk -F, -v name="$1" -v least="$2" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i; printf "[" }
		NR > 1 && $column >= least { printf "%s%s", comma, $3; comma = "," }
		END { print "]" }'
}

start_smis()
{
	need_machine "$@"
	defer lab-set smi_ms=0
	lab-set smi_ms=2000 smi_us=50000
}

# shellcheck disable=SC2016
smis()
{
	start_smis skylake broadwell hybrid zen2 zen4
	record 15000
	expect_json slow.json '.[0] | [.passes[] | select(.cause == "smi")] |
		length >= 3 and (map(.pass) | sort) == $hit and all(.ns >= 50e6)' \
		--argjson hit "$(passes_where noise.smis 1)"
	expect_json slow.json '.[0].culprits[] | select(.cause == "smi") |
		.period_ns > 1.9e9 and .period_ns < 2.1e9'
	expect_match "$table" 'SMI [^'$'\n'']* every (1\.9|2\.0)[0-9] s'
}

# With nothing to count them, no pass may be blamed on one.
uncounted_smis()
{
	start_smis nopmu
	record 7000 quiet --slower-than 40ms
	expect_json slow.json '.[0].passes | length >= 1 and all(.cause != "smi" and .ns > 40e6)'
}

# A busy host keeps the lab from delivering many of the timer's interrupts, so
# this judges the passes that did get them.
interrupt_storm()
{
	in_lab || skip "on silicon, a timer's interrupts are too cheap to slow a pass for certain"
	record 5000 storm
	expect_json slow.json '.[0].passes |
		map(select(any(.causes[]; .cause == "irq" and .count >= 30))) |
		length > 0 and length <= 2 * (map(select(.cause == "irq" and
		(.name | test("timer")))) | length)'
}

# A storm that never ends makes no pass stand out.
endless_storm()
{
	need_machine skylake broadwell hybrid zen2 zen4 nopmu
	defer lab-set irq_hz=0
	lab-set irq_hz=20000
	record 2000
	expect_match "$table" 'in all passes.*interrupt reschedule +[0-9,]{3,} '
}

# expect_tenth_calls CAUSE: those calls are slow, and mostly for that reason.
# An emulator's host can stall any call, at any point, hence not all.
# shellcheck disable=SC2016
expect_tenth_calls()
{
	expect_json slow.json '.[0].passes | map(select(.cause == $cause)) |
		map(select(.pass % 10 == 9)) | length >= $calls / 20' \
		--arg cause "$1" --argjson calls "$calls"
}

page_faults()
{
	record 2000 faults
	expect_tenth_calls fault
	expect_match "$table" 'page faults \(500\)'
}

naps()
{
	record 2000 naps
	expect_tenth_calls sleep
}

rival_task()
{
	record 3000 rival
	expect_json slow.json '.[0].culprits[] | select(.name == "rival") |
		.cause == "preempted" and .passes >= 5'
	expect_match "$table" 'preempted by rival'
}

check "each pass that an SMI hit is blamed on it, with the period" smis
check "an SMI that nothing counts is not guessed at" uncounted_smis
check "an interrupt storm is named" interrupt_storm
check "an endless storm is named" endless_storm
check "page faults are named" page_faults
check "sleep is named" naps
check "a rival task is named" rival_task
run_checks
