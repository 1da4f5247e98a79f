#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# From one perf.data to branch profiles, by perf and by pmk.
#
# make bench: neoverse

# shellcheck source=selftests/trace/libperf.sh
. "${0%/*}/../../selftests/trace/libperf.sh"
# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

readonly PERIOD=1000 DEPTH=64
itrace=--itrace=i${PERIOD}il$DEPTH

use_linux_drivers
export HOME=$tmp
quietly taskset -c 0 perf record -o perf.data -e "$cs_etm" --per-thread -- \
	"$programs/branchy" 5 >/dev/null
remove_linux_drivers
insmod "$PMK_MODULE"

script=$(retired sh -c "perf script $itrace -F ip,brstack >stacks")
inject=$(retired perf inject $itrace --strip -i perf.data -o injected.data)

# compare LABEL PMK_DECODE_OPTION...
compare()
{
	local pmk

	pmk=$(retired pmk decode "${@:2}" -o profile perf.data)
	row "$1" $((pmk / 1000000)) "$(ratio "$script" "$pmk")" "$(ratio "$inject" "$pmk")"
}

echo "Millions of instructions for $(pmk decode --format json perf.data | jq .bytes) bytes of trace"
row "" "" "script / it" "inject / it"
row "perf script $itrace" $((script / 1000000))
row "perf inject $itrace" $((inject / 1000000))
compare "pmk decode, the same stacks" --format brstack --period $PERIOD --depth $DEPTH
for format in llvm autofdo bolt; do
	compare "pmk decode, every branch as $format" --format $format
done
