#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# do-two-counters-agree.sh [NUMBERS]
#
# Counts cycles on two counters, reads both at each overflow of the first, and
# compares them with no tolerance.

# shellcheck source=examples/lib.sh
. "$(dirname "$0")/lib.sh"

need_program collatz
show pmk sample -e cycles,cycles -c 100003 --function collatz -- ./collatz "${1:-100000}"
