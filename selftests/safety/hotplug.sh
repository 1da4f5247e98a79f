#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# CPUs go and come during a session, and lose their counters when they do.
#
# make test: skylake zen4 neoverse
# make test-all: pmu

# shellcheck source=selftests/safety/libsafety.sh
. "${0%/*}/libsafety.sh"

readonly SWITCH=/sys/devices/system/cpu/cpu1/online

set_online()
{
	echo "$1" >"$SWITCH"
}

with_hotplug()
{
	[ -w "$SWITCH" ] || skip "CPU 1 cannot go offline"
	use_all_cpus
	defer set_online 1
	harmless "$@"
}

# The pass is to end on CPU 1, which on a hybrid may be of another type.
finish_on_cpu1()
{
	taskset -pc 1 "$target" >/dev/null
	release_session
	if is_hybrid; then
		expect_passes held.jsonl 'length == 1 and all(.[]; .complete and right_or_flagged)'
	else
		expect_held_exact '.cpu == 1'
	fi
}

goes_and_returns()
{
	hold_session
	set_online 0
	set_online 1
	finish_on_cpu1
}

arrives()
{
	set_online 0
	hold_session
	set_online 1
	finish_on_cpu1
}

# Each time, the target is moved to the CPU and has it taken away.
under_a_busy_target()
{
	local i

	start_busy_target
	for ((i = $(rounds 3 30); i > 0; i--)); do
		taskset -pc 1 "$target" >/dev/null
		sleep 0.1
		set_online 0
		set_online 1
	done
	taskset -pc 1 "$target" >/dev/null
	stop_busy_target
	expect_passes passes 'all(.[]; right_or_flagged) and
		(map(select(.complete)) | last | right and exact and .cpu == 1)'
	note "$(jq -s 'map(select(all(.events[]; .exact))) | length' passes) of" \
		"$(wc -l <passes) passes were exact"
}

check "a CPU goes and returns" with_hotplug goes_and_returns
check "a CPU arrives" with_hotplug arrives
check "CPUs go from under a busy target" with_hotplug under_a_busy_target
run_checks
