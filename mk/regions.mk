# SPDX-License-Identifier: GPL-2.0-only
#
# The programs for the tests of regions.

REGION_PROGRAMS := $(O)/selftests/programs

$(REGION_PROGRAMS)/paths: $(call objects_of,$(wildcard selftests/programs/paths/*.S))
$(REGION_PROGRAMS)/paths: PROGRAM_FLAGS += -Wl,-z,now,-rpath,'$$ORIGIN'
