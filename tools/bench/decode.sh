#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The speed of each format of pmk decode, beside OpenCSD's full decoder.
#
# make bench: host

source=$(realpath "${0%/*}/../..")
# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

real=${PMK_TRACES:-$source/../shared/traces}/bugfix-exact-match

# microseconds TIMES PMK_DECODE_ARG...: print the mean CPU time of a whole process.
microseconds()
{
	local TIMEFORMAT='%3U %3S' i times

	times=$({ time for ((i = 0; i < $1; i++)); do
		pmk decode "${@:2}" &>/dev/null || exit
	done; } 2>&1)
	times=${times//[.,]/}
	echo $(((10#${times% *} + 10#${times#* }) * 1000 / $1))
}

# measure TITLE INPUT TRIES TIMES
measure()
{
	local bytes full format took

	bytes=$(pmk decode --format json "$2" 2>/dev/null | jq .bytes)
	full=$(least "$3" microseconds 1 --reference "$2")
	echo "$1: $bytes bytes of trace, by CPU time"
	row "" ms MB/s "full / this"
	row "summary, with the full decoder" $((full / 1000)) "$(ratio "$bytes" "$full")" 1.00
	for format in summary llvm autofdo bolt ranges branches brstack; do
		took=$(least "$3" microseconds "$4" --format "$format" "$2")
		row "$format" $((took / 1000)) "$(ratio "$bytes" "$took")" "$(ratio "$full" "$took")"
	done
}

if [ -d "$real" ]; then
	measure "cc1 on a Juno board" "$real" 5 4
else
	echo "Skipped the real trace, for there is no $real; set PMK_TRACES."
fi

# shellcheck disable=SC2016 # the guest's shell expands it
quietly "$source/scripts/lab" run --machine neoverse --share "$tmp" -- sh -c \
	'pmk trace --buffer-size 64M --function main --save "$0/lab.pmk" -- \
		"$PMK_BUILD/selftests/programs/branchy" 600' "$tmp" >/dev/null
measure "A heap sort in the lab" lab.pmk 1 1
