/* SPDX-License-Identifier: GPL-2.0-only */
/* clang-format off */
#define LABEL(name) .globl name; name:
#define FUNCTION(name) .text; .balign 16; .type name, %function; LABEL(name) 1: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
