#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The module of another release is still loaded, as after an upgrade.
#
# make test: skylake

# shellcheck source=selftests/safety/libsafety.sh
. "${0%/*}/libsafety.sh"

# Loads a copy whose version, $other, begins with another digit.
load_other_release()
{
	local file=${PMK_MODULE:-$selftests/../kmod/pmk.ko}

	[ -e "$file" ] || skip "needs the module's file from the build"
	own=$(</sys/module/pmk/version)
	other=$(((${own:0:1} + 1) % 10))${own:1}
	LC_ALL=C sed "s/${own//./\\.}\\x00/$other\\x00/g" "$file" >other.ko
	defer load_module
	rmmod pmk
	insmod other.ko
	defer rmmod pmk
	expect_eq "$(</sys/module/pmk/version)" "$other"
}

other_release()
{
	local cure

	load_other_release
	cure="module is release ${other%%[-+]*}.*, and this pmk ${own%%[-+]*}.*sudo rmmod pmk"
	expect_refusal "$cure" pmk count -f region -- "$known" loop
	expect_refusal "$cure" pmk count -e time -f region -- "$known" loop
	expect_refusal "$cure" pmk sample -- "$known" loop
	expect_refusal "$cure" pmk calibrate

	succeed pmk info --format jsonl -o info
	# shellcheck disable=SC2016
	expect_json info 'any(.[]; .topic == "conflict" and (.state | test($cure))) and
		all(.[]; .state != "exact")' --arg cure "$cure"

	count_range passes loop 10 2 --engine step
	expect_exact passes 2
}

check "another release's module is refused, and info and the step engine work" other_release
run_checks
