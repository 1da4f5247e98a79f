#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# How fast pmk report reads a saved run, and in how much memory.
#
# make bench: host

# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

# report MILLIONS OPTION...: set $hundredths of a second on a CPU, and $memory in KiB.
report()
{
	local files=() user system

	while ((${#files[@]} < $1)); do
		files+=(million.pmk)
	done
	command time -f '%U %S %M' -o cost pmk report "${@:2}" "${files[@]}" >/dev/null
	read -r user system memory <cost
	hundredths=$((10#${user/./} + 10#${system/./}))
}

measure()
{
	local small

	report 1 "$@"
	small=$memory
	report 10 "$@"
	row "pmk report $*" "$(ratio 1000 "$hundredths")" "$small" "$memory"
}

"$bench/passes" 1000000 >million.pmk
echo "Millions of passes read in a second of CPU, and memory for 1 and 10 million"
row "" "M/s" "KiB, 1 M" "KiB, 10 M"
measure
measure --outliers
measure --format csv
measure --format jsonl
