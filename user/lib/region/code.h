/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_CODE_H
#define PMK_CODE_H

#include "region/binary.h"

/* Both take the address as the user typed it, in @text, for the message. */

/* Fails unless an instruction that can take a trigger starts at @address. */
int pmk_code_check_instruction(const struct pmk_binary *binary, uint64_t address, const char *text);
/* Fails if the unwind tables show that a function has built its frame by @address. */
int pmk_code_check_entry(const struct pmk_binary *binary, uint64_t address, const char *text);

#endif /* PMK_CODE_H */
