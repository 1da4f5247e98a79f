# SPDX-License-Identifier: GPL-2.0-only
#
# The lab's own programs. scripts/lab runs this in its build root, with O (an
# empty directory), MODEL (x86 or arm) and CROSS_COMPILE.

CFLAGS := -O2 -g -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wmissing-prototypes
GLIB := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags glib-2.0))
objects := $(patsubst %.c,$(O)/objects/%.o,$(wildcard core/*.c $(MODEL)/*.c))

all: $(O)/model.so $(O)/tsc-khz $(O)/guest/init $(O)/guest/tools/lab-set

$(O)/model.so: $(objects)
	cc -shared -o $@ $^

$(O)/objects/%.o: %.c
	mkdir -p $(@D)
	cc $(CFLAGS) $(GLIB) -fPIC -fvisibility=hidden -c -o $@ $<

$(O)/tsc-khz: tsc-khz.c
	cc $(CFLAGS) -o $@ $<

$(O)/guest/init: guest/init.c
	mkdir -p $(@D)
	$(CROSS_COMPILE)gcc $(CFLAGS) -static -s -o $@ $<

$(O)/guest/tools/%: guest/%.c
	mkdir -p $(@D)
	$(CROSS_COMPILE)gcc $(CFLAGS) -s -o $@ $<

.PHONY: all
