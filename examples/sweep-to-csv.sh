#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# sweep-to-csv.sh [PMK_OPTION...] >sweep.csv
#
# Runs one function on inputs of several sizes, and writes pmk's rows with the size
# in front. With '--engine step' it needs no module.

# shellcheck source=examples/lib.sh
. "$(dirname "$0")/lib.sh"

need_program collatz
header='1s/^/size,/'
for size in 2 4 8 16; do
	pmk count -e instructions,branches --function collatz --format csv -o run.csv "$@" \
		-- ./collatz "$size" >/dev/null
	sed -e "$header" -e "1!s/^/$size,/" run.csv
	header=1d
done
