#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What a sample costs with pmk, and with perf's leader sampling.
#
# make bench: skylake zen4 neoverse

# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

readonly FEW=1000 MANY=101000 PERIOD=1009

# Both take a number of interruptions, and print the instructions of all CPUs and the samples.
with_perf()
{
	retired taskset -c 1 perf record -q -B -N -m 16M -e '{instructions:u,branches:u}:S' \
		-c "$PERIOD" -o perf.data -- taskset -c 0 "$bench/jumps" "$1" cost
	perf report --stats -i perf.data | awk '/SAMPLE events/ { print $3; exit }'
}

with_pmk()
{
	retired taskset -c 1 pmk sample -e instructions,branches --format "$format" \
		-c "$PERIOD" -o samples -- taskset -c 0 "$bench/jumps" "$1" cost
	if [ "$format" = csv ]; then
		wc -l <samples
	else
		sed -n 's/ samples, one each.*//p' samples | tr -d ,
	fi
}

# measure TOOL: set $target and $machine. The difference of two runs leaves out
# the tool's start and end.
measure()
{
	local figures

	figures=$("$1" "$FEW" && "$1" "$MANY")
	mapfile -t figures <<<"$figures"
	target=$(<cost)
	machine=$(((figures[2] - figures[0]) / (figures[3] - figures[1]) - PERIOD))
}

# Emulated interrupts are slow, and perf would throttle itself.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
quietly pmk calibrate

echo "Instructions that a sample of two events adds"
row "" "target CPU" "perf / pmk" "all CPUs" "perf / pmk"
measure with_perf
perf_target=$target perf_machine=$machine
row "perf record" "$target" "" "$machine"
for format in table csv; do
	measure with_pmk
	row "pmk sample --format $format" "$target" "$(ratio "$perf_target" "$target")" \
		"$machine" "$(ratio "$perf_machine" "$machine")"
done
echo "  'All CPUs' adds the reader: pmk corrects and symbolizes, perf only writes raw samples."
