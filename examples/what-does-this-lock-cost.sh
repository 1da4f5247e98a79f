#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# what-does-this-lock-cost.sh [ROUNDS]
#
# Two threads fight for a spinlock, and then for a mutex. The first wastes cycles;
# the second sleeps.

# shellcheck source=examples/lib.sh
. "$(dirname "$0")/lib.sh"

need_program locks
for kind in spin mutex; do
	show pmk contention -- ./locks "$kind" "${1:-2000}"
done
