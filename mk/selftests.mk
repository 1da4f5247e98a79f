# SPDX-License-Identifier: GPL-2.0-only
#
# The tests and the programs that they measure, all found by name.

.PHONY: guest selftests programs

guest: tool selftests bench-programs
selftests: programs

# selftests/programs/NAME.{c,cc,S} is a program, and libNAME.{c,cc,S} a shared library.
program_sources := $(wildcard $(addprefix selftests/programs/*.,c cc S))
program_names := $(basename $(notdir $(program_sources)))
PROGRAMS := $(O)/selftests/programs
PROGRAM_FLAGS = -O2 -g $(WARNINGS) -D_GNU_SOURCE -pthread -Iuser/include -Itools/lab \
	-Iselftests/programs -Wa,--noexecstack

programs: $(addprefix $(PROGRAMS)/,$(filter-out lib%,$(program_names)) \
	$(addsuffix .so,$(filter lib%,$(program_names))))

# $(1) is the compiler. A program's own PROGRAM_FLAGS and PROGRAM_LIBS are target variables.
define build_program
$(call step,CC)
@mkdir -p $(dir $(@:$(O)/%=$(O)/obj/%))
$(Q)$(1) $(PROGRAM_FLAGS) $(if $(filter %.so,$@),-shared -fPIC) \
	-MMD -MP -MF $(@:$(O)/%=$(O)/obj/%.d) -o $@ $< $(filter %.o,$^) $(PROGRAM_LIBS)
endef

define program_rules
$(PROGRAMS)/%: selftests/programs/%.$(1)
	$$(call build_program,$$($(2)))
$(PROGRAMS)/%.so: selftests/programs/%.$(1)
	$$(call build_program,$$($(2)))
endef
$(eval $(call program_rules,c,CC))
$(eval $(call program_rules,S,CC))
$(eval $(call program_rules,cc,CXX))

.PHONY: bench-programs
