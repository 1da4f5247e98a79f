#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The machine sleeps during a pass.
#
# make test: skylake+suspend
# make test-all: zen4+suspend neoverse+suspend

# shellcheck source=selftests/safety/libsafety.sh
. "${0%/*}/libsafety.sh"

put()
{
	echo "$1" >"$2"
}

# The kernel's test mode goes down as far as it can, and wakes by itself.
sleep_and_wake()
{
	local depth=platform

	[[ $(</sys/power/mem_sleep) != *"[deep]"* ]] || depth=core
	# The lab's shared folders do not survive the suspend of their devices.
	! in_lab || depth=freezer
	defer put none /sys/power/pm_test
	put "$depth" /sys/power/pm_test
	put 0 /sys/module/suspend/parameters/pm_test_delay
	put mem /sys/power/state
}

during_a_pass()
{
	hold_session
	sleep_and_wake
	release_session
	expect_passes held.jsonl 'length == 1 and all(.[]; .complete and
		(.events.instructions.value -= .noise.syscalls - 2 | right_or_flagged))'
	note "$(jq -c '.events.instructions' held.jsonl)"
}

with_suspend()
{
	[ -w /sys/power/pm_test ] || skip "this kernel has no test mode for suspend"
	in_lab || [ "${PMK_TEST_FULL-}" ] || skip "it stops the machine; set PMK_TEST_FULL=1 to allow that"
	harmless "$@"
}

check "suspend during a pass" with_suspend during_a_pass
run_checks
