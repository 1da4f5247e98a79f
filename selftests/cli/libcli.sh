# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2034 # the variables are for the tests

# shellcheck source=selftests/exact.sh
. "${BASH_SOURCE[0]%/*}/../exact.sh"

range=(--start region --end region_end)

# start_pmk ARG...: run "pmk count" in the background as $pmk, until it has armed $target.
start_pmk()
{
	rm -f ready
	mkfifo ready
	pmk count --ready-fd 9 "$@" 9>ready 2>pmk.err <&0 &
	pmk=$!
	defer reap "$pmk"
	read -r target <ready || fail "pmk never got ready: $(<pmk.err)"
}

# await PID [STATUS]
await()
{
	status=0
	wait "$1" 2>/dev/null || status=$?
	expect_eq "$status" "${2:-0}" "the status, with '$(<pmk.err)',"
}

has_lines()
{
	local lines

	mapfile lines <"$1"
	((${#lines[@]} >= $2))
}

# tally CSV COLUMN...: each distinct row of those columns, after how often it occurs.
tally()
{
	awk -F, -v names="${*:2}" '
		{ gsub(/"[^"]*"/, "") }
		NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; count = split(names, name, " "); next }
		{ row = ""; for (i = 1; i <= count; i++) row = row " " $at[name[i]]; seen[row]++ }
		END { for (row in seen) print seen[row] row }' "$1" | sort -k 2
}
