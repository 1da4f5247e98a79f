# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Trace with pmk, and compare with the answers of programs/known. Needs exact.sh.

need_trace()
{
	[ "$HOSTTYPE" = aarch64 ] || skip "only Arm cores have trace units"
	in_lab || pmk trace --save probe.pmk -- true 2>probe.err || skip "$(<probe.err)"
}

# trace PMK_OPTION... -- PROGRAM...: into run.pmk, and its summary into run.json.
trace()
{
	need_trace
	succeed pmk trace --save run.pmk "$@"
	answer=${out##*$'\n'}
	succeed pmk decode --format json -o run.json run.pmk
}

# expect_traced PASSES [FILTER]: each pass is whole, and has the counts of $answer.
expect_traced()
{
	# shellcheck disable=SC2016
	expect_json run.json '.[0] | .complete and .reference_bytes == 0 and
		(.passes | length) == '"$1"' and all(.passes[]; .complete and
		.instructions == $answer.instructions and .branches == $answer.branches and
		('"${2:-true}"'))' --argjson answer "$answer"
}
