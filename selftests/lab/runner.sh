#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# scripts/lab passes on a command's output and status, and never passes off a
# guest that came to harm as a success.
#
# make test: host

# shellcheck source=selftests/lib.sh
. "${0%/*}/../lib.sh"

lab()
{
	"$PMK_SOURCE/scripts/lab" run --no-build --no-module "$@"
}

need_lab()
{
	if in_lab || [ ! -x "${PMK_SOURCE-}/scripts/lab" ]; then
		skip "needs the checkout, outside the lab"
	fi
}

passes_everything_on()
{
	need_lab
	mkdir "a b"
	# shellcheck disable=SC2016 # the guest expands it
	run lab --share "a b" --env "NOTE=two words" -- bash -c \
		'seq 100000; echo "$NOTE$1" >&2; echo kept >"$0/file"; exit 42' "$tmp/a b" ""
	expect_eq "$status" 42 "the status, with '$err',"
	expect_eq "$out" "$(seq 100000)" "standard output"
	expect_eq "${err##*$'\n'}" "two words" "standard error"
	expect_eq "$(<"a b/file")" kept "the shared file"
}

# fails REGEX LAB_ARG...
fails()
{
	need_lab
	run lab "${@:2}"
	expect_eq "$status" 125 "the status, with '$err',"
	expect_match "$err" "$1"
}

check "output, status and shared files come through" passes_everything_on
check "a hang is a failure" fails "still running after 2 s" --timeout 2 -- sleep 1000
check "a panic is a failure, with the log" fails "Kernel panic" -- \
	sh -c "echo c >/proc/sysrq-trigger"
check "a complaint is a failure, though the command succeeds" fails "kernel complained" -- \
	sh -c "echo '<3>BUG: just testing' >/dev/kmsg"
check "an unknown machine is refused" fails "choose from .*skylake" --machine z80 -- true
check "an unknown knob is refused" fails "cannot set irq=1" --set irq=1 -- true
run_checks
