#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# What a code cache could get wrong. The counts must be those of single steps, and
# the program's output and status those of a run without pmk.
#
# make test: host
# make test-all: nopmu v2
# weight: 10

# shellcheck source=selftests/exact.sh
. "${0%/*}/../exact.sh"

restless=$programs/restless
events=instructions,branches,cond-branches,calls,returns,taken-branches
counts='map([.end, (.events[] | .value, .exact), .noise.syscalls]) | sort'

# by ENGINE PMK_OPTION... -- PROGRAM...: the passes go to the file ENGINE.
by()
{
	succeed pmk count --engine "$1" --no-aslr -e "$events" --format jsonl -o "$@"
}

expect_output()
{
	diff <(echo "$1") <(echo "$out") | head >&2 || fail "the output has changed"
}

# agrees "PMK_OPTION..." PROGRAM...
agrees()
{
	local options alone logs

	read -ra options <<<"$1"
	succeed setarch -R "${@:2}"
	alone=$out
	by step "${options[@]}" -- "${@:2}"
	expect_json step 'length > 0'
	for logs in 1 0; do
		PMK_CACHE_LOGS=$logs by software "${options[@]}" -- "${@:2}"
		expect_output "$alone"
		diff <(jq -cs "$counts | .[]" step) <(jq -cs "$counts | .[]" software) >&2 ||
			fail "the engines differ, with PMK_CACHE_LOGS=$logs"
	done
}

patched_by_child()
{
	"$restless" write_code 0
	agrees "-f call_code" "$restless" patched_by_child "$1"
}

# start_server SCENARIO: it has called version 1 of its code, which is at $address in $server.
start_server()
{
	"$restless" write_code 1
	mkfifo requests replies
	pmk count --engine software -e instructions -f call_code --format json -o run.json \
		-- "$restless" "$1" 1 <requests >replies 2>warnings &
	pmk=$!
	defer reap "$pmk"
	exec {requests}>requests {replies}<replies
	read -r -t 300 -u "$replies" server address
	read -r -t 300 -u "$replies"
}

call_server()
{
	echo >&"$requests"
	read -r -t 300 -u "$replies" || fail "the program is gone: $(<warnings)"
}

stop_server()
{
	exec {requests}>&-
	wait "$pmk"
}

# Version N has N % 7 instructions more than version 0.
file_patched_by_stranger()
{
	local version

	start_server serve_file
	for version in 5 0 3; do
		"$restless" write_code "$version"
		call_server
		expect_eq "$REPLY" "$version" "the version that ran"
	done
	stop_server
	expect_json run.json '.[0].summary.regions[0].events.instructions | .exact and .max - .min == 5'
}

# memory_patched_by_stranger CALLS: nothing tells pmk of this write. After many calls
# the cache starts afresh, to log them, and must not forget the old code unchecked.
memory_patched_by_stranger()
{
	local i

	start_server serve_memory
	"$restless" write_code 8
	dd if=code of="/proc/$server/mem" bs=128 count=1 seek="$address" oflag=seek_bytes \
		conv=notrunc status=none
	for ((i = 0; i < $1; i++)); do
		call_server
	done
	stop_server
	expect_json run.json '.[0].summary.regions[0].events.instructions |
		(.exact | not) and (.why | test("another process"))'
}

# sequences ON_HOST IN_LAB: print how many to run.
sequences()
{
	if in_lab; then
		rounds "$2" 1000
	else
		rounds "$1" 100000
	fi
}

random_sequences()
{
	agrees "--start sequence_start --end sequence_end" "$programs/sequences" \
		"${PMK_TEST_SEED:-1}" "$(sequences 100 10)"
}

# These are not stepped, so there can be more. A function's pass makes copies watch the stack.
random_sequences_natively()
{
	local sequences=("$programs/sequences" "${PMK_TEST_SEED:-1000000}" "$(sequences 1000 30)") alone

	succeed setarch -R "${sequences[@]}"
	alone=$out
	by software -f main -- "${sequences[@]}"
	expect_output "$alone"
}

# signals_anywhere LOGS CACHE_SIZE SCENARIO
# Every pass is one without signals, plus as many handlers as it says.
signals_anywhere()
{
	local quiet loud

	by step -f work -- "$restless" plain 0
	quiet=$(jq -c '[.events[].value]' step)
	by step -f work -- "$restless" one_signal 0
	loud=$(jq -c '[.events[].value]' step)
	PMK_CACHE_LOGS=$1 PMK_CACHE_SIZE=$2 by software -f work -- "$restless" "$3" "$(rounds 300 20000)"
	expect_eq "$out" "0 strays" "the output"
	# shellcheck disable=SC2016 # jq expands them
	expect_json software '(map(.noise.signals) | add) > 0 and (map(.noise.signals as $signals |
		[[.events[].value], $loud, $quiet] | transpose | map(.[0] - $signals * (.[1] - .[2]))) |
		unique | length) == 1' --argjson quiet "$quiet" --argjson loud "$loud"
}

# same_profile "PMK_OPTION..." PROGRAM...
same_profile()
{
	local options logs by

	read -ra options <<<"$1"
	by step --profile --save step.pmk "${options[@]}" -- "${@:2}"
	for logs in 0 1; do
		PMK_CACHE_LOGS=$logs by software --profile --save software.pmk "${options[@]}" -- "${@:2}"
		for by in line branch; do
			succeed pmk report --by "$by" --format csv step.pmk
			expect_match "$out" thrice
			diff <(sort <<<"$out") <(pmk report --by "$by" --format csv software.pmk | sort) >&2 ||
				fail "the profiles differ, with PMK_CACHE_LOGS=$logs"
		done
	done
}

full_cache()
{
	PMK_CACHE_SIZE=1 agrees "-f work" "$restless" plain 20
	PMK_CACHE_SIZE=30000 agrees "-f printf" "$restless" plain 20
}

# says_so REGEX PROGRAM...
says_so()
{
	agrees "-f work" "${@:2}"
	expect_match "$err" "cannot have a code cache .*$1.*single-stepped"
}

limited_address_space()
{
	ulimit -v 4000000
	says_so "ulimit -v" "$restless" plain 20
}

many_short_passes()
{
	local passes stepped

	passes=$(rounds 300000 3000000)
	by step -f thrice -- "$restless" short_passes 8
	stepped=$(jq -s 'map(.events.instructions.value) | add' step)
	succeed pmk count --engine software -f thrice --format csv -o passes -e instructions -- \
		"$restless" short_passes "$passes"
	# shellcheck disable=SC2016 # awk expands them
	succeed awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
		$column["pass"] == NR - 2 { sum += $column["instructions"] } END { print sum }' passes
	expect_eq "$out" $((stepped * passes / 8)) "the sum of the passes"
}

# pmk keeps a thread on its own CPU while the two take turns.
own_affinity()
{
	local show=(sh -c 'grep Cpus_allowed: /proc/self/status; nproc')

	use_all_cpus
	by software -- "${show[@]}"
	expect_output "$("${show[@]}")"
}

more_regions_than_debug_registers()
{
	local name options=()

	for name in work twice thrice printf getppid getpid gettid syscall; do
		options+=(--region "$name" -f "$name")
		by step --region "$name" -f "$name" -- "$restless" plain 4
		cat step >>each
	done
	by software "${options[@]}" -- "$restless" plain 4
	expect_eq "$(jq -cs "$counts" software)" "$(jq -cs "$counts" each)" "the list of passes"
}

attach_and_leave()
{
	local i server to_server

	mkfifo input
	"$restless" serve <input >output &
	server=$!
	defer reap "$server"
	exec {to_server}>input
	wait_until test -s output
	for ((i = $(rounds 6 100); i; i--)); do
		PMK_CACHE_LOGS=$((i % 2)) succeed pmk count --engine software --format jsonl -o software \
			-f work --passes 20 -p "$server" {to_server}>&-
		expect_json software 'map(select(.complete) | .events.instructions.value) |
			length > 0 and (unique | length) == 1'
	done
	exec {to_server}>&-
	wait "$server"
	expect_eq "$(<output)" $'ready\n0 caches' "the output"
}

check "random sequences" random_sequences
check "random sequences, beside a native run" random_sequences_natively
[ "$HOSTTYPE" != x86_64 ] || check "a call to an address that is not canonical" \
	agrees "--start sequence_start --end sequence_end" "$programs/sequences" 5534 1
check "signals at any instruction" signals_anywhere 0 0 storm
check "signals at any instruction, logged" signals_anywhere 1 0 storm
check "signals while code is being copied" signals_anywhere 0 200 squall
way=0
for name in "in place" "between mprotects" "in a new mapping" "through another mapping" \
	"through its file" "through /proc"; do
	check "code is rewritten $name" agrees "-f call_code" "$restless" jit $((way++))
done
check "a child rewrites the code's file" patched_by_child 0
check "a child rewrites the code through /proc" patched_by_child 1
check "a stranger rewrites the code's file" file_patched_by_stranger
check "a stranger rewrites the code through /proc" memory_patched_by_stranger 1
check "a stranger rewrites it before many short passes" memory_patched_by_stranger 200
[ "$HOSTTYPE" != x86_64 ] ||
	check "code changes the next instruction" agrees "-f call_code" "$restless" modify_next
check "threads that block every signal" agrees "-f work" "$restless" threads 2
check "forks and spawns" agrees "-f twice" "$restless" children
check "the profile of a function" same_profile "-f thrice" "$restless" threads 2
check "the profile of a range" same_profile "--start twice --end thrice" "$restless" plain 30
check "the profile of children" same_profile "-f work" "$restless" children
check "a full cache" full_cache
check "the program maps over the cache" agrees "-f work" "$restless" trample 20
check "the program locks its memory" agrees "-f work" "$restless" lock_memory 20
check "the program limits its memory" says_so "ulimit -v" "$restless" limit_memory 20
check "a limited address space" limited_address_space
check "a seccomp filter" says_so seccomp "$restless" filter 20
check "the program sees its own affinity" own_affinity
check "more regions than debug registers" more_regions_than_debug_registers
check "many short passes" many_short_passes
check "attach and leave" attach_and_leave
run_checks
