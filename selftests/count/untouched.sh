#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The measured program runs its own instructions and no others.
#
# make test: skylake
# make test-all: neoverse

# shellcheck source=selftests/exact.sh
. "${0%/*}/../exact.sh"

code_and_stack()
{
	succeed pmk count -e time --format jsonl -o passes --function inspect -- "$programs/untouched"
	expect_json passes 'length == 3 and all(.[]; .complete)'
}

# Any instruction that the inner region's 2,000 triggers ran would count in the outer one.
no_extra_instruction()
{
	need_pmu
	run pmk count -e "$exact_events" --format jsonl -o passes \
		--region outer --start _start --end 'done' --region inner --function step \
		-- "$programs/whole"
	expect_eq "$status" 7 "the status, with '$err',"
	grep '"outer"' passes >outer
	answer='{"instructions":5001,"branches":3000,"cond-branches":1000}'
	expect_exact outer 1
	grep '"inner"' passes >inner
	answer='{"instructions":2,"branches":1,"cond-branches":0}'
	expect_exact inner 1000
}

by_the_oracle()
{
	local alone

	in_lab || skip "needs the lab's oracle"
	alone=$("$programs/untouched")
	((alone > 0)) || fail "the oracle counts '$alone'"
	succeed pmk count --function empty -- "$programs/untouched"
	expect_eq "$out" "$alone" "user-mode instructions under --function"
	succeed pmk count --start empty --end empty -- "$programs/untouched"
	expect_eq "$out" "$alone" "user-mode instructions under --start"
}

check "the code and the return address are as compiled" code_and_stack
check "triggers add no user-mode instruction" no_extra_instruction
check "the lab's oracle sees none either" by_the_oracle
run_checks
