# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash

# shellcheck source=selftests/exact.sh
. "${0%/*}/../exact.sh"

# msr NUMBER MASK: print those bits of each CPU's register.
msr()
{
	local value

	rdmsr --all "$1" | while read -r value; do
		printf '%s=%x ' "$1" $((16#${value##* } & $2))
	done
}

# msr_if_present NUMBER MASK
msr_if_present()
{
	! rdmsr "$1" &>/dev/null || msr "$@"
}

# With no event of perf's on a CPU, the register may still be as a reset left it.
global_control()
{
	! grep -qsx 1 /proc/sys/kernel/nmi_watchdog || msr_if_present "$1" -1
}

# What a session changes, but for arm64's registers, which user space cannot read.
# perf leaves any event in a selector, so only its enable bit counts.
machine_state()
{
	local selector

	echo "users $(</sys/module/pmk/refcnt)"
	[ ! -e /proc/sys/kernel/nmi_watchdog ] || echo "watchdog $(</proc/sys/kernel/nmi_watchdog)"
	[ "$HOSTTYPE" = x86_64 ] && has_pmu || return 0
	[ -e /dev/cpu/0/msr ] || modprobe msr
	if [[ $(</proc/cpuinfo) == *GenuineIntel* ]]; then
		msr 0x1d9 -1 # DEBUGCTL
		msr 0x38d -1 # FIXED_CTR_CTRL
		msr_if_present 0x1a6 -1 # OFFCORE_RSP_0
		msr_if_present 0x1a7 -1 # OFFCORE_RSP_1
		global_control 0x38f
		for selector in 0x18{6,7,8,9}; do
			msr "$selector" $((1 << 22))
		done
	else
		msr 0xc0011020 -1 # LS_CFG
		global_control 0xc0000301
		for selector in 0xc001020{0,2,4,6,8,a}; do
			msr "$selector" $((1 << 22))
		done
	fi
}

is_unused()
{
	[ "$(</sys/module/pmk/refcnt)" = 0 ]
}

# harmless COMMAND [ARG...]: afterwards the machine is as before, and both tools count.
harmless()
{
	local before

	need_pmu
	RANDOM=${PMK_TEST_SEED:-1}
	before=$(machine_state)
	"$@"
	wait_until is_unused
	expect_eq "$(machine_state)" "$before" "the machine's state"
	expect_perf_works
	expect_pmk_works
}
