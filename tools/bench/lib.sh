# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2034 # the variables are for the benchmarks
#
# For benchmarks; see docs/testing.md. Each runs in an empty directory.

set -eu -o pipefail

bench=$PMK_BUILD/bench
programs=$PMK_BUILD/selftests/programs
PATH=$PMK_BUILD:$PATH
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cd "$tmp"

# row LABEL COLUMN...
row()
{
	printf '  %-44s' "$1"
	printf ' %11s' "${@:2}"
	echo
}

# ratio A B: print A / B to two places.
ratio()
{
	local hundredths=$(((200 * $1 / $2 + 1) / 2))

	printf '%d.%02d' $((hundredths / 100)) $((hundredths % 100))
}

# quietly COMMAND...: show its standard error only if it fails.
quietly()
{
	"$@" 2>"$tmp/.err" || {
		cat "$tmp/.err" >&2
		return 1
	}
}

# retired COMMAND...: in the lab, print the instructions of all CPUs while it runs.
retired()
{
	quietly "$bench/retired" "$@"
}

# least TIMES COMMAND...: print the least of the numbers that it prints.
least()
{
	local i number best=

	for ((i = 0; i < $1; i++)); do
		number=$("${@:2}") || return
		[[ $best && $best -le $number ]] || best=$number
	done
	echo "$best"
}
