#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# which-branches-did-it-take.sh
#
# Traces one call on an Arm machine with ETM or ETE. The trace holds ranges of
# instructions, not all of which end in a branch; pmk gives either view.

# shellcheck source=examples/lib.sh
. "$(dirname "$0")/lib.sh"

need_program collatz
show pmk trace --function collatz --save run.pmk -- ./collatz 3
show pmk decode run.pmk
show pmk decode --format ranges run.pmk
show pmk decode --format branches run.pmk
