#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# why-was-this-call-slow.sh [CALLS]
#
# One call in 250 touches fresh memory and another sleeps. pmk lists the slow
# calls with their causes, among them whatever this machine adds. Needs no PMU.

# shellcheck source=examples/lib.sh
. "$(dirname "$0")/lib.sh"

need_program roots
show pmk count --outliers --function sum_roots --save run.pmk -- ./roots "${1:-1000}"
show pmk report --histogram run.pmk
