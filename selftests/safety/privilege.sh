#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What a user may do with no capability, and with CAP_PERFMON alone.
#
# make test: skylake
# make test-all: neoverse skylake@6.1 skylake@latest

# shellcheck source=selftests/safety/libsafety.sh
. "${0%/*}/libsafety.sh"

as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
with_perfmon=("${as_nobody[@]}" --inh-caps +perfmon --ambient-caps +perfmon)

# The build may lie where nobody cannot reach it.
for_nobody()
{
	need_pmu
	cp "$(command -v pmk)" "$known" .
	chown nobody .
	export HOME=$tmp XDG_CACHE_HOME=$tmp
	"$@"
}

buffers_are_private()
{
	local fd tried=0

	hold_session
	for fd in "/proc/$held/fd/"*; do
		[[ $(readlink "$fd") == *pmk* && ! -f $(readlink "$fd") ]] || continue
		run "${with_perfmon[@]}" head -c 0 "$fd"
		expect_match "$err" "Permission denied"
		tried=$((tried + 1))
	done
	((tried > 0)) || fail "found no buffer among: $(ls -l "/proc/$held/fd")"
	expect_eq "$(find /dev /sys/kernel/debug -maxdepth 2 -name 'pmk*')" "" "a named buffer"
	release_session
	expect_held_exact
}

own_program()
{
	succeed "${with_perfmon[@]}" ./pmk count -e "$exact_events" --format jsonl -o passes \
		--start region --end region_end -- ./known signals 10 2
	answer=$out
	expect_exact passes 2
}

# others_process COMMAND...: it runs "sleep".
others_process()
{
	"$@" sleep 600 &
	defer reap $!
	wait_until grep -qx sleep "/proc/$!/comm"
	expect_refusal "user|root|sudo|rights" "${with_perfmon[@]}" timeout 300 ./pmk count -p $!
}

gains_rights_at_exec()
{
	chmod 4755 known
	[[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "$tmp is mounted nosuid"
	run "${with_perfmon[@]}" ./pmk count --format jsonl -o passes --function region \
		-- ./known loop 1000
	expect_match "$out" '"instructions"'
	expect_match "$err" 'rights|privilege|set-?u'
	[ ! -s passes ] || fail "it was measured: $(<passes)"
}

kernel_function()
{
	local address

	address=0x$(awk '$3 == "ksys_read" { print $1 }' /proc/kallsyms)
	expect_refusal "root|CAP_SYS_ADMIN" "${with_perfmon[@]}" ./pmk count --function "$address" \
		-- ./known handshake
}

set_kptr_restrict()
{
	echo "$1" >/proc/sys/kernel/kptr_restrict
}

kernel_samples()
{
	succeed "$@" ./pmk sample -e instructions:k --period 20000 --format jsonl -o samples \
		--function region -- ./known syscalls 2000
	expect_json samples 'any(.[]; .kernel)'
}

kernel_addresses()
{
	defer set_kptr_restrict "$(</proc/sys/kernel/kptr_restrict)"
	set_kptr_restrict 1
	kernel_samples "${with_perfmon[@]}"
	expect_json samples 'all(.[] | select(.kernel); .ip == null and .symbol == null)'
	rm samples
	kernel_samples env
	expect_json samples 'any(.[] | select(.kernel); .ip != null)'
	set_kptr_restrict 2
	kernel_samples env
	expect_json samples 'all(.[] | select(.kernel); .ip == null)'
}

check "another user cannot read the buffers" for_nobody buffers_are_private
check "CAP_PERFMON measures the user's own program" for_nobody own_program
check "CAP_PERFMON does not reach root's process" for_nobody others_process env
check "CAP_PERFMON does not reach another user's process" for_nobody others_process \
	setpriv --reuid 1000 --regid 1000 --clear-groups
check "a set-user-ID program is let go" for_nobody gains_rights_at_exec
check "CAP_PERFMON does not reach a kernel function" for_nobody kernel_function
check "kernel addresses follow kptr_restrict" for_nobody kernel_addresses
run_checks
