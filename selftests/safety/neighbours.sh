#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# A debugger, a reader that stalls, and a full disk.
#
# make test: skylake
# make test-all: neoverse

# shellcheck source=selftests/safety/libsafety.sh
. "${0%/*}/libsafety.sh"

# On arm64 gdb asks for every breakpoint register at once, and so gets none.
[ "$HOSTTYPE" = x86_64 ] && breakpoint=hbreak || breakpoint="break"
debugger=(gdb -nx -batch -iex 'set debuginfod enabled off' -ex starti -ex "$breakpoint *region_end"
	-ex continue -ex delete -ex continue --args "$known" loop 1000 2)

gdb_beside()
{
	hold_session
	succeed "${debugger[@]}"
	expect_match "$out" 'Breakpoint 1, .*exited normally'
	release_session
	expect_held_exact
}

# gdb's breakpoint is on the very address of pmk's.
gdb_on_the_target()
{
	succeed pmk count -e "$exact_events" --format jsonl -o passes \
		--start "$known:region" --end "$known:region_end" -- "${debugger[@]}"
	expect_match "$out" 'Breakpoint 1, .*(\{.*\}).*exited normally'
	answer=${BASH_REMATCH[1]}
	expect_passes passes 'length == 2 and all(.[]; right_or_flagged)'
}

# pmk is stopped from before the first pass until the target has ended.
stalled_reader()
{
	local passes=5000 tool gate output

	mkfifo gate output
	# shellcheck disable=SC2016 # the inner shell expands it
	pmk count -e instructions --buffer-size 128K --format jsonl -o all \
		--function "$known:straight" -- sh -c 'echo; read -r _; exec "$0" straight 1 $1' \
		"$known" "$passes" <gate >output 2>tool.err &
	tool=$!
	defer reap "$tool"
	exec {gate}>gate {output}<output
	read -r -t 300 -u "$output" || fail "the target never began: $(<tool.err)"
	kill -STOP "$tool"
	echo >&"$gate"
	read -r -t 600 -u "$output" || fail "the target waited for the reader"
	kill -CONT "$tool"
	wait "$tool" || true
	expect_match "$(<tool.err)" '([0-9,]+) records were LOST'
	expect_json all "length + ${BASH_REMATCH[1]//,/} == $passes and
		all(.[]; .events.instructions | .value == 6 and .exact)"
}

# full_disk OPTION...: the last one takes a file.
full_disk()
{
	mkdir small
	mount -t tmpfs -o size=64k none small
	defer umount "$tmp/small"
	run pmk count --function straight "$@" small/file -- "$known" straight 1 5000
	expect_eq "$status" "$PMK_FAILURE" "the status"
	expect_match "$err" "No space left|disk is full"
	expect_match "$out" '"instructions"'
}

check "gdb on another program" harmless gdb_beside
check "gdb on the target" harmless gdb_on_the_target
check "a stalled reader loses records, and each is counted" harmless stalled_reader
check "a full disk under -o" harmless full_disk --format jsonl -o
check "a full disk under --save" harmless full_disk --save
run_checks
