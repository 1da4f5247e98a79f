#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What a pair of markers costs, beside two calls of PAPI_read().
#
# make bench: skylake neoverse

# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

readers=(taskset -c 0 "$bench/readers")

# PAPI refuses Debian's default, and on Arm reads in user space only if told to.
echo 2 >/proc/sys/kernel/perf_event_paranoid
[ ! -e /proc/sys/kernel/perf_user_access ] || echo 1 >/proc/sys/kernel/perf_user_access

bare=$("${readers[@]}" none)
papi=$(($("${readers[@]}" papi) - bare))
idle=$(($("${readers[@]}" pmk) - bare))
pmk=$(($(taskset -c 1 pmk count -e instructions,branches --marker pair --format csv -o passes -- \
	"${readers[@]}" pmk) - bare))
[ "$(wc -l <passes)" = 4001 ] || {
	echo "the markers lost passes" >&2
	exit 1
}

echo "Instructions for a pair of reads, with two events"
row "" "a pair" "PAPI / pmk"
row "PAPI_read(), twice" "$papi"
row "markers, with their record" "$pmk" "$(ratio "$papi" "$pmk")"
row "markers, not under pmk" "$idle"
