# SPDX-License-Identifier: GPL-2.0-only
#
# selftests/fuzz/NAME/target.c is a libFuzzer target, and NAME/seeds its first inputs.
#
# make fuzz [FUZZ=NAME] [FUZZ_SECONDS=N]

.PHONY: fuzz fuzzers

FUZZ ?= $(patsubst selftests/fuzz/%/target.c,%,$(wildcard selftests/fuzz/*/target.c))
FUZZ_SECONDS ?= 30
FUZZ_CC ?= clang
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

# The library is built again, under DIR/fuzz, with the sanitizers.
fuzzers:
	$(Q)scripts/setup fuzz
	$(Q)$(MAKE) O=$(O)/fuzz CC=$(FUZZ_CC) \
		CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' \
		LDFLAGS='$(SANITIZERS) -fsanitize=fuzzer' $(FUZZ:%=$(O)/fuzz/fuzz-%)

$(O)/obj/selftests/fuzz/%.o: PMK_CFLAGS += -Wno-missing-prototypes

$(O)/fuzz-%: $(O)/obj/selftests/fuzz/%/target.o $(O)/libpmk.a
	$(link)

fuzz: fuzzers ## each parser under libFuzzer and the sanitizers
	$(Q)$(foreach name,$(FUZZ),mkdir -p $(O)/fuzz/corpus/$(name) && \
		$(O)/fuzz/fuzz-$(name) -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(abspath $(O))/fuzz/$(name)- \
		$(O)/fuzz/corpus/$(name) $(wildcard selftests/fuzz/$(name)/seeds) &&) true
