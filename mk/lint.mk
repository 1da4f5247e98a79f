# SPDX-License-Identifier: GPL-2.0-only
#
# The analyses of scripts/lint. A file that passed waits for its next change.

.PHONY: lint lint-user

LINT ?= $(filter %.c,$(lib_sources) $(cli_sources))

lint: ## formatting, style and static analysis
	@scripts/lint

lint-user: WERROR := 1
lint-user: $(LINT:%.c=$(O)/obj/%.tidy) $(LINT:%.c=$(O)/obj/%.sparse)

$(O)/obj/%.sparse: %.c $(O)/obj/%.o
	$(Q)sparse -Wsparse-error -Wno-decl -Wno-declaration-after-statement -Wno-vla \
		-Wno-non-pointer-null \
		-gcc-base-dir $(shell $(CC) -print-file-name=) \
		-multiarch-dir $(shell $(CC) -print-multiarch) $(PMK_CPPFLAGS) $< && touch $@

$(O)/obj/%.tidy: %.c $(O)/obj/%.o .clang-tidy
	$(Q)clang-tidy --quiet $< -- -std=gnu11 $(PMK_CPPFLAGS) >$@ 2>&1 || ! cat $@
