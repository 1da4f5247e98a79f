# SPDX-License-Identifier: GPL-2.0-only
#
# tools/bench/NAME.sh is a benchmark, and tools/bench/NAME.c a program for one.

.PHONY: bench bench-programs demo

bench_sources := $(wildcard tools/bench/*.c)
bench_programs := $(bench_sources:tools/%.c=$(O)/%)

bench-programs: $(bench_programs) programs

$(call objects_of,$(bench_sources)): PMK_CFLAGS += -Itools/lab -Iselftests/programs

$(bench_programs): $(O)/bench/%: $(O)/obj/tools/bench/%.o $(O)/libpmk.a
	$(link)

# perf takes only absolute addresses for its breakpoints.
$(O)/bench/batches: PMK_LDFLAGS += -no-pie

bench: ## pmk's costs beside its peers'
	@O=$(O) scripts/bench $(BENCH)

demo: ## one region's branches by perf and by pmk, in the lab
	@scripts/demo
