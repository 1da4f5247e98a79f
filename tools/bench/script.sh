#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What reading a pass back costs with pmk report, and with perf script.
#
# make bench: skylake

# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

readonly FEW=2 MANY=12 BATCH=1000

# per_pass COMMAND...: SIZE stands for each of two sizes, whose difference leaves out its start.
per_pass()
{
	local few many

	few=$(least 2 retired sh -c '"$@" >/dev/null' sh "${@/SIZE/$FEW}")
	many=$(least 2 retired sh -c '"$@" >/dev/null' sh "${@/SIZE/$MANY}")
	echo $(((many - few) / ((MANY - FEW) * BATCH)))
}

compare()
{
	local cost

	cost=$(per_pass pmk report "$@" SIZE.pmk)
	row "pmk report $*" "$cost" "$(ratio "$perf" "$cost")"
}

mapfile -t groups < <(nm "$bench/batches" |
	awk '/ T tiny(_end)?$/ { print "--event={mem:0x" $1 ":x,instructions:u,branches:u}:S" }')
for size in "$FEW" "$MANY"; do
	quietly perf record -q -B -N -m 16M -c 1 "${groups[@]}" -o "$size.perf" -- \
		"$bench/batches" call "$size" "$BATCH" cost
	quietly pmk count -e instructions,branches --start tiny --end tiny_end \
		--save "$size.pmk" -- "$bench/batches" call "$size" "$BATCH" cost
done

echo "Instructions to read back a pass with two events"
row "" "" "perf / pmk"
perf=$(per_pass perf script -i SIZE.perf)
row "perf script" "$perf"
row "perf script -F tid,time,event,period" \
	"$(per_pass perf script -F tid,time,event,period -i SIZE.perf)"
compare
compare --format csv
compare --format jsonl
