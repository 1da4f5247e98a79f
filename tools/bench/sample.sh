#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What a sample costs with pmk, and with perf's leader sampling.
#
# make bench: skylake zen4 neoverse

# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

readonly ROUNDS=30000000 DENSE=5003 SPARSE=50021

# Both take a period, and print the instructions of all CPUs and the number of samples.
with_perf()
{
	retired taskset -c 1 perf record -q -B -N -m 16M -e '{branches:u,instructions:u}:S' \
		-c "$1" -o perf.data -- taskset -c 0 "$programs/known" loop "$ROUNDS"
	perf report --stats -i perf.data | awk '/SAMPLE events/ { print $3; exit }'
}

with_pmk()
{
	retired taskset -c 1 pmk sample -e branches,instructions --format "$format" \
		-c "$1" -o samples -- taskset -c 0 "$programs/known" loop "$ROUNDS"
	if [ "$format" = csv ]; then
		wc -l <samples
	else
		sed -n 's/ samples, one each.*//p' samples | tr -d ,
	fi
}

# cost TOOL: the difference of two periods leaves out the program, and the tool's start and end.
cost()
{
	local figures

	figures=$("$1" "$SPARSE" && "$1" "$DENSE")
	mapfile -t figures <<<"$figures"
	echo $(((figures[2] - figures[0]) / (figures[3] - figures[1])))
}

quietly pmk calibrate
echo "Instructions that a sample of two events adds, on all CPUs"
row "" "per sample" "perf / pmk"
perf=$(cost with_perf)
row "perf record, raw samples" "$perf"
for format in table csv; do
	pmk=$(cost with_pmk)
	row "pmk sample --format $format" "$pmk" "$(ratio "$perf" "$pmk")"
done
