#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Real traces from Arm's boards and models, against what OpenCSD 1.5.5's own
# tool finds in them. They are not part of pmk: PMK_TRACES names their folder.
#
# make test: host

# shellcheck source=selftests/lib.sh
. "${0%/*}/../lib.sh"

traces=${PMK_TRACES:-${PMK_SOURCE-.}/../shared/traces}

# matches SNAPSHOT COUNTS HASH [OPTION]
matches()
{
	local counts='[.ranges, .instructions, .taken, .not_taken, .non_branch_ends,
		.exceptions, .missing_memory] | join(" ")'

	run pmk decode "${@:4}" --format json "$traces/$1"
	if [[ $err == *"OpenCSD "*" misreads"* ]]; then
		expect_eq "$status" "$PMK_FAILURE"
		expect_eq "$1" ete-q_elem "the refused snapshot"
		note "$err"
		return
	fi
	expect_eq "$(jq -r "$counts" <<<"$out")" "$2"
	if [[ $2 == "0 "* ]]; then
		expect_eq "$status" "$PMK_FAILURE"
		expect_match "$err" 'is missing'
		return
	fi
	expect_eq "$status" 0
	succeed pmk decode "${@:4}" --format ranges -o ranges "$traces/$1"
	expect_match "$(LC_ALL=C sort -s -k1,1 ranges | sha1sum)" "^$3"
}

same_on_both_paths()
{
	local format

	run pmk decode "$traces/$1"
	[[ $err != *" misreads"* ]] || skip "${err#pmk: }"
	for format in branches brstack bolt; do
		succeed pmk decode --format "$format" --force -o fast "$traces/$1"
		succeed pmk decode --format "$format" --force -o full --reference "$traces/$1"
		cmp fast full
	done
}

if [ -e "$traces/expected.tsv" ]; then
	while read -ra row; do
		check "${row[0]}" matches "${row[0]}" "${row[*]:1:7}" "${row[8]}"
		check "${row[0]} --reference" matches "${row[0]}" "${row[*]:1:7}" "${row[8]}" --reference
		((row[1] < 100)) || check "${row[0]} in other formats" same_on_both_paths "${row[0]}"
	done < <(tail -n +2 "$traces/expected.tsv")
else
	check "real traces" skip "there are none in $traces; set PMK_TRACES"
fi
run_checks
