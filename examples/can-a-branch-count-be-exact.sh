#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# can-a-branch-count-be-exact.sh [NUMBERS]
#
# Counts the branches of a data-dependent function in three runs. The raw counts
# differ by the interrupts that hit each run; the result is the same, and is what
# single-stepping finds.

# shellcheck source=examples/lib.sh
. "$(dirname "$0")/lib.sh"

need_program collatz
for _ in 1 2 3; do
	show pmk count -e branches --function collatz -- ./collatz "${1:-100000}"
done
# Stepping is slow, so check a small case.
show pmk verify --function collatz -- ./collatz 5
