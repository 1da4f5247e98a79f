# SPDX-License-Identifier: GPL-2.0-only

$(O)/selftests/programs/waypoints: PROGRAM_FLAGS += -static -nostdlib
