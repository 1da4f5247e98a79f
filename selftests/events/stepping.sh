#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Where the step engine cannot see everything, it says so.
#
# make test: host

# shellcheck source=selftests/lib.sh
. "${0%/*}/../lib.sh"

step=(pmk count --engine step --format jsonl -o passes)

hidden_instructions()
{
	[ "$HOSTTYPE" = x86_64 ] || skip "only x86 has such instructions"
	succeed "${step[@]}" --function load_ss --function emulated -- "$programs/unsteppable" hidden
	expect_json passes 'map(.events.instructions.exact) == [false, false]'
}

sealed_memory()
{
	local user=()

	((EUID)) || user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	cp "$(command -v pmk)" "$programs/unsteppable" .
	chmod 777 .
	expect_refusal undumpable "${user[@]}" "./${step[0]}" "${step[@]:1}" --start rounds \
		-- ./unsteppable sealed
}

crowd()
{
	succeed "${step[@]}" --function rounds -- "$programs/unsteppable" crowd
	expect_json passes 'map(.events.instructions | .exact and .value == 202) == [range(4) | true]'
}

check "an instruction that hides the next is not exact" hidden_instructions
check "code that cannot be read is refused" sealed_memory
check "four threads step among two hundred" crowd
run_checks
