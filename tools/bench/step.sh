#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Single-stepping a loop, beside gdb's stepi.
#
# make bench: host

# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

readonly STEPS=40000

# per_step COMMAND...: in nanoseconds, with the start of the program included.
per_step()
{
	local start=${EPOCHREALTIME/./}

	quietly "$@" >/dev/null
	echo $(((${EPOCHREALTIME/./} - start) * 1000 / STEPS))
}

loop=("$programs/known" loop $((STEPS / 2)) 1)
gdb=$(least 2 per_step gdb -nx -batch -ex "tbreak *region" -ex run -ex "stepi $STEPS" \
	--args "${loop[@]}")
pmk=$(least 2 per_step pmk count --engine step --function region -- "${loop[@]}")

echo "Nanoseconds for each instruction stepped"
row "" gdb "pmk count" "gdb / pmk"
row "a loop of two instructions" "$gdb" "$pmk" "$(ratio "$gdb" "$pmk")"
