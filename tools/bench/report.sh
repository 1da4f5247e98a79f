#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# How fast pmk report reads a saved run, and in how much memory.
#
# make bench: host

# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

readonly PASSES=1000000

# cost FORMAT FILES OPTION...: print what time(1) says of a report on so many copies.
cost()
{
	local files=()

	while ((${#files[@]} < $2)); do
		files+=(run.pmk)
	done
	command time -f "$1" -o cost pmk report "${@:3}" "${files[@]}" >/dev/null
	echo $((10#$(tr -d . <cost)))
}

measure()
{
	row "pmk report $*" "$(ratio $((10 * PASSES / 10000)) "$(least 2 cost %e 10 "$@")")" \
		"$(cost %M 1 "$@")" "$(cost %M 10 "$@")"
}

"$bench/passes" "$PASSES" >run.pmk
echo "Passes of two events: millions a second, and KiB of memory for 1 and 10 million"
row "" "M/s" "KiB, 1 M" "KiB, 10 M"
measure
measure --outliers
measure --format csv
measure --format jsonl
