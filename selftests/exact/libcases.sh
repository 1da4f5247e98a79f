# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Programs on which a count is easily wrong. Set $engine first. Each prints a
# line, "    N instructions", for every outermost call that returned.

# shellcheck source=selftests/exact.sh
. "${BASH_SOURCE[0]%/*}/../exact.sh"

count_with=(pmk count --engine "${engine:?}" -e instructions --format json -o run.json)

# jq. A call of "any instructions" is null in $truth, and matches any pass.
# shellcheck disable=SC2016
readonly JQ_VERDICTS='
	def truth: [$output | splits("\n") | capture("^    (?<n>[0-9]+|any) instructions").n |
		if . == "any" then null else tonumber end];
	def among($calls): reduce .[] as $value ($calls;
		if . == null then . else (index([$value]) // index([null])) as $place |
			if $place then del(.[$place]) else null end end) != null;
	def counts: [.passes[] | select(.complete).events.instructions];
	def total: .summary.regions[0].events.instructions;
	def right: counts | map(.value) | length == (truth | length) and among(truth);
	def exact: total.exact;
	def honest: (counts | map(select(.exact).value) | among(truth)) and
		(right or (exact | not));
	def blames($cause): exact or (total.why | test($cause));
'

readonly RIGHT="right and exact"

# expect_run FILTER: of run.json and the program's output, $out.
expect_run()
{
	jq --exit-status --arg output "$out" "$JQ_VERDICTS honest and ($1)" run.json >/dev/null ||
		fail "not true: honest and ($1)"$'\n'"$(jq -c --arg output "$out" "$JQ_VERDICTS"'
			{truth: truth}, {total: total | {total, exact, why}}, {passes: [.passes[:20][] |
				.end // (.events.instructions | "\(.value)\(if .exact then "" else "?" end)")]}
			' run.json)"
}

# measures FILTER PMK_ARG...: the program must also end as it does alone.
measures()
{
	succeed timeout 300 "${count_with[@]}" "${@:2}"
	expect_run "$1"
}

# script FILTER WORD...
script()
{
	measures "$1" --function work -- "$programs/scripted" "${*:2}"
}

# scenario FILTER PROGRAM SCENARIO FUNCTION
scenario()
{
	measures "$1" --function "$4" -- "$programs/$2" "$3"
}

# go_scenario FILTER SCENARIO: Go's time slice is some forty emulated steps, too few to get back
# from one preemption before the next. Timer slack makes the thread that preempts oversleep.
# The emulator's CPUs take turns, so a step on another CPU than pmk's costs a whole turn.
go_scenario()
{
	if in_lab && [[ $engine == step ]]; then
		echo 500000000 >/proc/self/timerslack_ns
		taskset -pc 0 "$BASHPID" >/dev/null
	fi
	scenario "$1" goroutines "$2" main.task
}

# reload FILTER SCENARIO [UPDATE]
reload()
{
	cp "$programs/libpaths.so" plugin.so
	cp "$programs/${3:-libpaths.so}" update.so
	measures "$1" --function ./plugin.so:plugin_work -- "$programs/reload" "$2"
}

# start_paused PAUSES COMMAND...: as $server, and return once so many of its threads wait.
start_paused()
{
	local i

	mkfifo to_server from_server ready
	"${@:2}" <to_server >from_server &
	server=$!
	defer reap "$server"
	exec {to_server}>to_server {from_server}<from_server
	for ((i = 0; i < $1; i++)); do
		read -r -t 300 -u "$from_server"
	done
}

# attach FILTER PID FUNCTION: let the server go on once pmk is ready.
attach()
{
	local pmk

	"${count_with[@]}" -p "$2" --function "$3" --ready-fd 3 3>ready 2>pmk.err {to_server}>&- &
	pmk=$!
	defer reap "$pmk"
	read -r -t 300 <ready || fail "pmk did not attach: $(<pmk.err)"
	exec {to_server}>&-
	out=$(cat <&"$from_server")
	wait "$server"
	wait "$pmk" || fail "pmk's status is $?: $(<pmk.err)"
	expect_run "$1"
}

# attach_to_script FILTER WORD...: to the script's own process, once each "pause" is reached.
attach_to_script()
{
	local words=${*:2} pauses

	pauses=${words//pause/.}
	pauses=${pauses//[^.]/}
	start_paused "${#pauses}" "$programs/scripted" "$words"
	attach "$1" "$(pgrep -P "$server")" work
}

# attach_in_recursion SCENARIO
attach_in_recursion()
{
	start_paused 1 "$programs/unwind" "$1"
	attach 'counts[-2:] | map(.value) == [15, 17]' "$server" through
}

# arm64 Linux warns when any debugger steps past a uprobe, which would end the guest.
allow_uprobe_warnings()
{
	defer put "$(</proc/sys/kernel/panic_on_warn)" /proc/sys/kernel/panic_on_warn
	defer put "$(</proc/sys/kernel/printk)" /proc/sys/kernel/printk
	echo 0 >/proc/sys/kernel/panic_on_warn
	echo 3 >/proc/sys/kernel/printk
}

# uprobe KIND SYMBOL: p is a probe on an instruction, and r one on a function's return.
uprobe()
{
	local tracing=$tmp/tracing name=pmk_test_$BASHPID offset

	[[ $HOSTTYPE != aarch64 || $engine == module ]] || allow_uprobe_warnings
	mkdir "$tracing"
	mount -t tracefs tracefs "$tracing"
	defer umount "$tracing"
	cp "$programs/oddities" .
	offset=$(nm oddities | sed -n "s/ T $2\$//p")
	echo "$1:$name $tmp/oddities:0x$offset" >>"$tracing/uprobe_events"
	defer eval "echo -:$name >>${tracing@Q}/uprobe_events"
	echo 1 >"$tracing/events/uprobes/$name/enable"
	defer eval "echo 0 >${tracing@Q}/events/uprobes/$name/enable"

	measures 'blames("probe")' --function probed_outer -- ./oddities probed
	expect_match "$(<"$tracing/uprobe_profile")" "$name +3"
	! in_lab || expect_eq "$(dmesg | sed '/] WARNING:/!d; /uprobes\.c/d')" "" "what else Linux warned of"
}

check_mappings()
{
	local around="work return work loop return" word

	for word in protect reload huge-pages overlay move replace; do
		check "mappings: $word" script "$RIGHT" "$around $word $around"
	done
	check "mappings: other code, and the file again" script "$RIGHT" \
		"$around replace $around reload $around"
	check "mappings: moved inside a call, and back" script "$RIGHT" \
		"work move work return return $around move $around"
	check "mappings: moved by another thread" script "$RIGHT" "thread-joined move end $around"
	check "mappings: replaced in a child alone" script "$RIGHT" "fork replace $around end $around"
	check "mappings: inherited on huge pages" script "$RIGHT" "huge-pages fork $around"

	for word in enabled_by_handler shared_file private_file through_proc; do
		check "mappings: ${word//_/ }" scenario "$RIGHT" rewrite "$word" work
	done
	check "mappings: a patched entry" scenario 'blames("replaced")' rewrite patched_entry work

	check "mappings: an idle copy by dlmopen" reload right idle_copy
	check "mappings: a copy that is closed again" reload right closed_copy
	check "mappings: a copy that outlives the first" reload right surviving_copy
	check "mappings: more copies than triggers" reload 'blames("mapped")' busy_copies
	check "mappings: loaded by a child in the same memory" reload "$RIGHT" child_loads
	check "mappings: loaded for such a child" reload "$RIGHT" parent_loads
	check "mappings: a library reinstalled" reload "$RIGHT" reinstall
	check "mappings: a library upgraded" reload 'blames("replaced")' reinstall libmoved.so

	for word in huge-pages move reload; do
		check "mappings: attach after $word" attach_to_script "$RIGHT" "$word pause $around"
	done
	check "mappings: attach after replace" attach_to_script "$RIGHT" \
		"replace pause $around reload $around"
	check "mappings: attach after map-copy" attach_to_script 'blames("mapped")' \
		"map-copy pause $around work-in-copy"
}

check_frames()
{
	local jumps="fault-work throw loop fault-work throw loop fault-work loop" stack name
	local on_fibers='blames("fiber|stack")'

	check "frames: a handler left by siglongjmp" scenario \
		"$RIGHT"' and .summary.regions[0].incomplete.passes == 3' unwind handler_jumps on_fault
	for stack in low high local; do
		check "frames: a handler left, on a $stack signal stack" script "$RIGHT" \
			"sigstack-$stack $jumps"
	done
	check "frames: a call in a handler in a call" script "$RIGHT" \
		"sigstack-high work raise-helper work return return loop"
	check "frames: a call after a throw out of three handlers" script "$RIGHT" \
		"raise-helper raise-helper fault-work throw-far work"
	check "frames: calls from below a dead frame" scenario 'blames("hidden")' unwind deeper_calls \
		through
	check "frames: a function that cannot return" scenario \
		'right and (.passes | length == 4)' unwind never_returns give_up
	check "frames: a return by a jump" scenario "right or \"$engine\" == \"module\"" oddities \
		returns_by_jump jumps_back
	check "frames: attach inside a recursion" attach_in_recursion paused_recursion
	check "frames: attach far below an open call" attach_in_recursion paused_far_below

	check "frames: a fiber below another" script "$on_fibers" \
		"fiber-next work fiber-low work return work loop return"
	check "frames: a fiber above another" script "$on_fibers" \
		"fiber-low work fiber-next work return work loop return"
	check "frames: a fiber in its thread's mapping" script "$on_fibers" \
		"thread fiber-high work home work return work loop return"
	for name in "work fiber-local syscall" "work fiber-local work return syscall" \
		"fiber-local work home work return work"; do
		check "frames: a fiber in a local array: $name" script "$on_fibers" "$name"
	done
	check "frames: a resumed call that jumps to its start" script "$on_fibers" \
		"work fiber-high work home tail-work"
	check "frames: a handler returns to where a call on a fiber was" script "$on_fibers" \
		"fiber-low helper work throw-past-call work raise-work"
	check "frames: a throw lands where a call on a fiber was" script "$on_fibers" \
		"fiber-low helper work throw-past-call work catch grow helper throw"
	check "frames: a signal strikes where a call on a fiber was" script "$on_fibers" \
		"fiber-low helper grow-much work throw work grow-much raise-work"
	check "frames: a stale frame pointer" script 'blames("hidden")' \
		"raise-helper throw work throw grow work-by-pointer"
	check "frames: a handler that interrupts another fiber" script "$on_fibers" \
		"work sigstack-high fiber-next raise-helper work"
	check "frames: swapcontext" scenario "$on_fibers" unwind coroutines through
	check "frames: swapcontext, among small local arrays" scenario "$on_fibers" unwind \
		small_coroutines through

	check "frames: Go" go_scenario right plain
	for name in yield grow preempt migrate; do
		check "frames: Go, $name" go_scenario 'blames("fiber|stack|clock")' "$name"
	done
}

check_tasks()
{
	check "tasks: attach to a server with workers" attach_to_script "$RIGHT" \
		"fork pause work end fork pause work loop end pause work syscall"
	check "tasks: and to their children" attach_to_script "$RIGHT" \
		"fork fork pause work end pause work loop end pause work syscall"
	check "tasks: and to a thread's child" attach_to_script "$RIGHT" \
		"thread fork pause work end end pause work loop"
	check "tasks: an untraced child" scenario 'blames("followed")' rewrite untraced_child work
	check "tasks: a daemon" measures 'blames("still running")' --function work -- "$programs/daemon"
}

check_instructions()
{
	local probe

	check "instructions: a seccomp filter" scenario "$RIGHT" oddities filter_allows two_syscalls
	check "instructions: one that denies" scenario "$RIGHT" oddities filter_denies two_syscalls
	check "instructions: one that traps" scenario true oddities filter_traps two_syscalls
	check "instructions: an aborted restartable sequence" measures true \
		--start aborted --end aborted_end -- "$programs/oddities" sequence_aborts
	check "instructions: one that sleeps in a page fault" measures true \
		--start aborted --end aborted_end -- "$programs/oddities" sequence_sleeps
	check "instructions: one that must commit" scenario true oddities sequence_commits restartable

	# They change the kernel's tracing, which a test on the host must leave alone.
	if in_lab || [ "$engine" = module ]; then
		for probe in "p probed_"{outer,inner,middle} "r probed_"{outer,inner}; do
			# shellcheck disable=SC2086 # two arguments
			check "instructions: uprobe $probe" uprobe $probe
		done
	fi

	[ "$HOSTTYPE" = x86_64 ] || return 0
	check "instructions: int3" scenario true oddities int3 breakpoints
	check "instructions: int1" scenario true oddities int1 debug_trap
	check "instructions: a far return" scenario true oddities lret far_return
	check "instructions: iret" scenario true oddities iret interrupt_return
	check "instructions: the trap flag" scenario true oddities trap_flag own_steps
	check "instructions: sldt" scenario 'exact or (blames("debugger") | not)' oddities sldt \
		table_register
}

# check_cases [GROUP]...
check_cases()
{
	local group

	(($#)) || set -- mappings frames tasks instructions
	for group; do
		"check_$group"
	done
}
