#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Kernel functions that must be refused before the module hears of them.
#
# make test: skylake neoverse

# shellcheck source=selftests/lib.sh
. "${0%/*}/../lib.sh"

blacklist=/sys/kernel/debug/kprobes/blacklist

# refuses REGEX ADDRESS
refuses()
{
	[ -r "$blacklist" ] || skip "needs root, and debugfs"
	expect_refusal "$1" pmk count -e time --function "$2" -- true
}

inside_a_function()
{
	local start

	start=$(grep -m 1 ' vfs_read$' /proc/kallsyms)
	refuses "no kernel function starts" "$(printf %#x $((0x${start%% *} + 4)))"
	refuses "whole function" kernel:vfs_read+4
}

without_root()
{
	((EUID == 0)) || skip "needs root"
	expect_refusal "root" setpriv --reuid=65534 --regid=65534 --clear-groups \
		pmk count --engine step --function kernel:vfs_read -- true
}

check "a slip" refuses "did you mean 'vfs_read'" kernel:vfs_raed
check "the blacklist" refuses "blacklist" kernel:kprobe_fault_handler
if [ -e /proc/sys/kernel/ftrace_enabled ]; then
	check "not traceable" refuses "not traceable" kernel:ftrace_ops_test
fi
check "inside a function" inside_a_function
check "without root" without_root
run_checks
