#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Under lockdown pmk works, or says what to do. Only a reboot undoes it.
#
# make test: skylake+lockdown
# make test-all: neoverse+lockdown skylake@6.1+lockdown skylake@latest+lockdown

# shellcheck source=selftests/safety/libsafety.sh
. "${0%/*}/libsafety.sh"

readonly LOCKDOWN=/sys/kernel/security/lockdown

lock_down()
{
	need_pmu
	if [[ ${PMK_TEST_BOOT-} == *+lockdown ]]; then
		[ -e "$LOCKDOWN" ] || mount -t securityfs none "${LOCKDOWN%/*}"
		grep -qF "[$1]" "$LOCKDOWN" || echo "$1" >"$LOCKDOWN"
	fi
	grep -qsF "[$1]" "$LOCKDOWN" || skip "needs a boot with lockdown=$1"
}

counts()
{
	lock_down "$1"
	expect_pmk_works
}

refuses_the_kernel()
{
	lock_down confidentiality
	expect_refusal lockdown pmk count --function \
		"0x$(awk '$3 == "ksys_read" { print $1 }' /proc/kallsyms)" -- "$known" handshake
}

# The kernel will not take the lab's unsigned module again.
explains_signing()
{
	lock_down confidentiality
	in_lab || skip "needs the lab, whose module is unsigned"
	rmmod pmk
	expect_refusal "sign" pmk count --function region -- "$known" loop
}

check "counts under lockdown=integrity" counts integrity
check "counts under lockdown=confidentiality" counts confidentiality
check "a kernel region is refused, with the reason" refuses_the_kernel
check "with no module, the cure is to sign it" explains_signing
run_checks
