# SPDX-License-Identifier: GPL-2.0-only
#
# The known-answer programs.

KNOWN := $(O)/selftests/programs/known

programs: $(KNOWN)-nopie

$(KNOWN)-nopie: PROGRAM_FLAGS += -no-pie
$(KNOWN)-nopie: selftests/programs/known.c
	$(call build_program,$(CC))

$(KNOWN) $(KNOWN)-nopie $(O)/selftests/rules/perf_event: \
	$(call objects_of,$(wildcard selftests/programs/known/*.[cS]))

$(O)/selftests/programs/whole: PROGRAM_FLAGS += -static -nostdlib
