# SPDX-License-Identifier: GPL-2.0-only

$(O)/selftests/programs/slow_calls: PROGRAM_LIBS += -lm
