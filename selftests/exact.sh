# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Compare pmk with the answers of programs/known. Includes lib.sh.

# shellcheck source=selftests/lib.sh
. "${BASH_SOURCE[0]%/*}/lib.sh"

known=$programs/known
# Arm has no event for conditional branches.
exact_events=instructions,branches
[ "$HOSTTYPE" = aarch64 ] || exact_events+=,cond-branches
# A Cortex-A72 has none for any branch, and KVM on AMD adds each of its exits to the others.
[ "${PMK_LAB_MACHINE-}" != a72 ] || exact_events=instructions
[ "${PMK_LAB_MACHINE-}" != kvm ] || exact_events=cond-branches
# Linux 6.1 gives the name "branches" to an Arm event that many cores lack.
perf_branches=branches:u
[ "$HOSTTYPE" != aarch64 ] || perf_branches=r21:u

# jq: a pass's values, and what $answer says they should be.
# shellcheck disable=SC2016
readonly JQ_ANSWERS='
	def values_of: .events | map_values(.value);
	def wanted: .events | with_entries(.value = $answer[.key]);
	def right: .complete and (.events | length > 0) and values_of == wanted;
	def exact: all(.events[]; .exact == true);
	def adds_up: all(.events[]; .raw + ([.corrections[]?] | add // 0) == .value);
	def right_or_flagged: all(.events | to_entries[];
		if .value.exact then .value.value == $answer[.key]
		else .value.why | length > 0 end);
'

is_hybrid()
{
	[ -e /sys/bus/event_source/devices/cpu_atom ]
}

# A pass that moves between core types is not exact, so stay on one type.
if is_hybrid; then
	taskset -pc "$(</sys/bus/event_source/devices/cpu_core/cpus)" $$ >/dev/null
fi

# use_all_cpus: undo that, and skip unless there are two.
use_all_cpus()
{
	local online

	online=$(</sys/devices/system/cpu/online)
	[[ $online == *[-,]* ]] || skip "needs two CPUs"
	taskset -pc "$online" "$BASHPID" >/dev/null
}

# count FILE PMK_OPTION... -- PROGRAM...: passes go to FILE, the program's output to $answer.
count()
{
	succeed pmk count -e "$exact_events" --format jsonl -o "$@"
	answer=${out##*$'\n'}
}

# count_range FILE SCENARIO ROUNDS PASSES [PMK_OPTION...]
count_range()
{
	local start=region

	[[ $2 != straight && $2 != loop_head ]] || start=$2
	count "$1" --start "$start" --end "${start}_end" "${@:5}" -- "$known" "$2" "$3" "$4"
}

# count_call FILE SCENARIO ROUNDS PASSES [PMK_OPTION...]: the answer gains the return.
count_call()
{
	local function=region

	[ "$2" != straight ] || function=$2
	count "$1" --function "$function" "${@:5}" -- "$known" "$2" "$3" "$4"
	[[ $answer =~ ([0-9]+)[^0-9]+([0-9]+)(.*) ]]
	answer="{\"instructions\":$((BASH_REMATCH[1] + 1)),"
	answer+="\"branches\":$((BASH_REMATCH[2] + 1))${BASH_REMATCH[3]}"
}

# expect_passes FILE FILTER: like expect_json, with $answer and the definitions above.
expect_passes()
{
	jq --exit-status --slurp --argjson answer "$answer" "$JQ_ANSWERS $2" "$1" >/dev/null ||
		fail "not true: $2"$'\n'"with the answer $answer, of:"$'\n'"$(head -n 10 "$1")"
}

# expect_exact FILE PASSES [FILTER]: each pass is right and exact, and FILTER holds of it.
expect_exact()
{
	expect_passes "$1" "length == $2 and all(.[]; right and exact and adds_up and (${3:-true}))"
}

# The shortest proof that the module and the hardware still work.
expect_pmk_works()
{
	count_range works.jsonl loop 1000 2
	expect_exact works.jsonl 2
}

# perf_count EVENT [OPTION]... COMMAND...: set $perf_count to perf's count, or to its words for none.
perf_count()
{
	succeed perf stat --no-scale -x, -o perf.csv -e "$@"
	# A hybrid CPU has a line for each core type.
	perf_count=$(awk -F, '$1 ~ /^[0-9]+$/ { sum += $1; n++ } END { if (n) printf "%.0f", sum }' perf.csv)
	[ "$perf_count" ] || perf_count=$(sed -n 's/^\(<[^>]*>\),.*/\1/p' perf.csv | head -n 1)
}

# perf counts the loader and the interrupts too, hence the margin.
expect_perf_works()
{
	local rounds=3000000

	perf_count "$perf_branches" taskset -c 0 "$known" loop "$rounds"
	expect_match "$perf_count" '^[0-9]+$'
	((perf_count > rounds && perf_count < rounds * 11 / 10)) ||
		fail "perf counts $perf_count branches in a loop of $rounds"
}

is_asleep()
{
	[[ $(<"/proc/$1/stat") == *") S "* ]]
}

# hold_session [PMK_OPTION...]: start pmk as $held, and return once $target sleeps
# inside a pass. The pass lasts until release_session.
hold_session()
{
	hold_command count -e "$exact_events" --format jsonl -o held.jsonl "$@"
}

# hold_command PMK_ARG...: the same for any command.
hold_command()
{
	rm -f to_target from_target
	mkfifo to_target from_target
	pmk "$@" --start region --end region_end --ready-fd 3 -- "$known" handshake \
		<to_target >from_target 2>held.err 3>target &
	held=$!
	defer reap "$held"
	exec {to_target}>to_target {from_target}<from_target
	read -r -t 300 -u "$from_target" || fail "the target never began: $(<held.err)"
	wait_until test -s target
	target=$(<target)
	wait_until is_asleep "$target"
}

# Sets $answer, and $status to pmk's.
release_session()
{
	exec {to_target}>&-
	read -r -t 300 -u "$from_target" answer || fail "the target never ended: $(<held.err)"
	exec {from_target}<&-
	status=0
	wait "$held" 2>/dev/null || status=$?
}

# After release_session. A system call that was restarted counts each time it ran.
expect_held_exact()
{
	expect_eq "$status" 0 "pmk's status, with '$(<held.err)',"
	expect_passes held.jsonl "length == 1 and all(.[]; exact and (${1:-true}) and
		((.noise.syscalls - 2) as \$restarts |
			(.events.instructions.value | numbers) -= \$restarts | right))"
}

# start_busy_target [PMK_OPTION...]: $target makes long passes, into the file
# "passes", until stop_busy_target. Sets $answer.
start_busy_target()
{
	answer=$("$known" loop 10000000 0)
	mkfifo ready
	pmk count -e "$exact_events" --format jsonl -o passes --start region --end region_end \
		--ready-fd 3 "$@" -- "$known" loop 10000000 100000 3>ready 2>tool.err &
	tool=$!
	defer reap "$tool"
	read -r target <ready
	defer end_busy_target "$target"
}

# If pmk was killed, the target is no longer its child.
end_busy_target()
{
	[ -e finished ] || kill "$1"
}

has_passes()
{
	(($(wc -l <passes) >= $1))
}

# The first passes to show may be old ones.
await_new_passes()
{
	wait_until has_passes $(($(wc -l <passes) + 3))
	wait_until has_passes $(($(wc -l <passes) + 3))
}

stop_busy_target()
{
	await_new_passes
	kill "$target"
	: >finished
	wait "$tool" || expect_eq $? 143 "the status, with '$(<tool.err)',"
}

# reap PID: end a child, unless it has been waited for.
reap()
{
	if [[ $'\n'$(jobs -p)$'\n' == *$'\n'$1$'\n'* ]]; then
		kill -KILL "$1"
		wait "$1"
	fi 2>/dev/null || true
}
