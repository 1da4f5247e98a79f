#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What a user may do with no capability, and with CAP_PERFMON alone, and who may read the results.
#
# make test: skylake neoverse
# make test-all: skylake@6.1 skylake@latest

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

# Relay's buffers usually have their files in debugfs, whose inode numbers can mislead find.
list_named_files()
{
	{
		find /dev -xdev
		printf '%s\n' debugfs/* debugfs/*/*
	} | sort
}

buffers_are_private()
{
	local fd tried=0

	mkdir debugfs
	mount -t debugfs none debugfs
	defer umount "$tmp/debugfs"
	list_named_files >before
	grep -q ^debugfs/ before || fail "debugfs shows nothing"
	hold_session
	for fd in "/proc/$held/fd/"*; do
		[[ $(readlink "$fd") == *pmk* && ! -f $(readlink "$fd") ]] || continue
		run "${with_perfmon[@]}" head -c 0 "$fd"
		expect_match "$err" "Permission denied"
		tried=$((tried + 1))
	done
	((tried > 0)) || fail "found no buffer among: $(ls -l "/proc/$held/fd")"
	list_named_files >during
	expect_eq "$(comm -13 before during)" "" "what the session added"
	expect_eq "$(grep pmk during || true)" "" "what is named for the module"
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

# As sudo leaves it, for user 1000.
under_sudo=(env SUDO_UID=1000 SUDO_GID=1001)
as_caller=(setpriv --reuid 1000 --regid 1001 --clear-groups)

expect_private()
{
	local file

	for file in "${@:2}"; do
		expect_eq "$(stat -Lc '%a %u:%g' "$file")" "600 $1" "$file's mode and owner"
		run "${as_nobody[@]}" cat "$file"
		expect_match "$err" "Permission denied"
	done
}

# sample_into FILE SAVED [COMMAND...]
sample_into()
{
	run "${@:3}" ./pmk sample -e instructions:k --period 20000 --format jsonl -o "$1" \
		--save "$2" --function region -- ./known syscalls 200
}

samples_are_private()
{
	umask 022
	sample_into samples run.pmk "${under_sudo[@]}"
	expect_eq "$status" 0 "the status, with '$err',"
	expect_private 1000:1001 samples run.pmk
	succeed "${as_caller[@]}" ./pmk report --format jsonl run.pmk
	expect_match "$out" '"kernel":true'
	succeed env -u SUDO_UID ./pmk report --format csv -o report run.pmk
	expect_private 0:0 report

	succeed "${under_sudo[@]}" ./pmk count -o counts --save counts.pmk -f region -- ./known loop
	succeed "${under_sudo[@]}" ./pmk report -o summary counts.pmk
	expect_eq "$(stat -c %a:%u counts counts.pmk summary | xargs)" "644:0 644:0 644:0"
}

# One is root's, as an earlier run left it, and the other is nobody's. Both are open for reading.
old_files_are_replaced()
{
	echo old | tee samples >run.pmk
	chmod 644 samples run.pmk
	chown nobody samples
	exec 7<samples 8<run.pmk
	expect_refusal no_such ./pmk sample -o samples --save run.pmk -f no_such -- ./known loop
	expect_eq "$(stat -c %a:%s samples run.pmk | xargs)" "644:4 644:4" "after a failure, the files"

	sample_into samples run.pmk "${under_sudo[@]}"
	expect_eq "$status" 0 "the status, with '$err',"
	expect_private 1000:1001 samples run.pmk
	expect_eq "$(cat <&7) $(cat <&8)" "old old" "what earlier readers see"
}

links_keep_their_owners()
{
	echo old | tee roots >nobodys
	chown nobody nobodys
	ln -s roots to_roots
	ln -s nobodys to_nobodys
	sample_into to_roots to_nobodys "${under_sudo[@]}"
	expect_eq "$status" "$PMK_FAILURE" "the status, with '$err',"
	expect_match "$err" "cannot keep 'to_nobodys' from other users"
	expect_eq "$(<nobodys)" old
	sample_into to_roots /dev/null "${under_sudo[@]}"
	expect_eq "$status" 0 "the status, with '$err',"
	expect_private 0:0 roots
	expect_eq "$(stat -c %a:%u /dev/null)" 666:0 "/dev/null's mode and owner"
}

traces_are_private()
{
	umask 022
	succeed "${under_sudo[@]}" ./pmk trace -o counts --save run.pmk -f region -- ./known loop 10
	succeed "${as_caller[@]}" ./pmk decode run.pmk
	succeed "${under_sudo[@]}" ./pmk decode --format branches -o branches run.pmk
	succeed "${under_sudo[@]}" ./pmk decode --format bolt -o profile run.pmk
	expect_private 1000:1001 run.pmk branches
	expect_eq "$(stat -c %a:%u counts profile | xargs)" "644:0 644:0"
}

check "another user cannot read the buffers" for_nobody buffers_are_private
check "CAP_PERFMON measures the user's own program" for_nobody own_program
check "CAP_PERFMON does not reach root's process" for_nobody others_process env
check "CAP_PERFMON does not reach another user's process" for_nobody others_process \
	setpriv --reuid 1000 --regid 1000 --clear-groups
check "a set-user-ID program is let go" for_nobody gains_rights_at_exec
check "CAP_PERFMON does not reach a kernel function" for_nobody kernel_function
check "kernel addresses follow kptr_restrict" for_nobody kernel_addresses
check "files of samples are private, and other files are not" for_nobody samples_are_private
check "a private file takes an old one's place" for_nobody old_files_are_replaced
check "a file behind a link is not given away" for_nobody links_keep_their_owners
check_on "neoverse juno" "files of trace are private" for_nobody traces_are_private
run_checks
