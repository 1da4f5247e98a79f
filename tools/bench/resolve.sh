#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Finding one function among 500,000 in a 100 MB program. pmk's time is that of
# a whole run that counts the function; its peers only find the address.
#
# make bench: host

# shellcheck source=tools/bench/lib.sh
. "${0%/*}/lib.sh"

readonly FUNCTIONS=500000

# Methods with names of a usual length for C++, and one C function after them.
generate()
{
	awk -v count="$FUNCTIONS" 'function define(name) {
		printf ".type %s,%%function\n%s: ret; .balign 4; .skip 96\n.size %s,100\n", name, name, name
	}
	BEGIN {
		for (i = 0; i < count; i++)
			define(sprintf("_ZN7project9subsystem16SomeLongClass%03d14handle_%07dE%s",
				i % 1000, i, "RKNSt6vectorIiSaIiEEEPKcm"))
		define("needle")
		print ".globl needle"
	}' >large.s
	echo 'void needle(void), method(void) __asm__(METHOD);
		int main(void) { needle(); method(); }' >main.c
	echo ".globl $method" >>large.s
	cc -Wa,--noexecstack -DMETHOD="\"$method\"" -o large main.c large.s
}

# milliseconds COMMAND...
milliseconds()
{
	local start=${EPOCHREALTIME/./}

	quietly "$@" >/dev/null
	echo $(((${EPOCHREALTIME/./} - start + 500) / 1000))
}

# compare LABEL NAME NM_OPTION...
compare()
{
	local pmk nm gdb

	pmk=$(least 3 milliseconds pmk count --engine step --function "$2" -- ./large)
	# shellcheck disable=SC2016 # for the inner shell
	nm=$(least 3 milliseconds bash -c 'nm "${@:2}" large | grep -F "$1"' - "${@:2}")
	gdb=$(least 1 milliseconds gdb -nx -batch -ex "info address $2" ./large)
	row "$1" "$gdb" "$nm" "$pmk" "$(ratio "$((nm < gdb ? nm : gdb))" "$pmk")"
}

method=_ZN7project9subsystem16SomeLongClass99914handle_0499999ERKNSt6vectorIiSaIiEEEPKcm
generate
echo "Milliseconds to find a function in $(($(stat -c %s large) / 1000000)) MB"
row "" gdb "nm | grep" "pmk count" "best / pmk"
compare "a C name" needle --no-sort
compare "a C++ name" project::subsystem::SomeLongClass999::handle_0499999 --no-sort --demangle
