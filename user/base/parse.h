/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_PARSE_H
#define PMK_PARSE_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* Each takes the whole of @text but for blanks around it, or fails. */

/* 1000000, 1,000,000 or 0xf4240. A leading zero does not mean octal. */
int pmk_parse_number(const char *text, uint64_t *number);

/* The same, or a negative one, modulo 2^64. */
int pmk_parse_wrapping(const char *text, uint64_t *number);

/* 250ns, 1.5us, 10ms, 2s, 5m or 1h. A bare number is in @unit nanoseconds, or refused if 0. */
int pmk_parse_duration(const char *text, uint64_t unit, uint64_t *ns);

/* 4096, 512K, 8MiB or 1G: all are powers of two. */
int pmk_parse_size(const char *text, uint64_t *bytes);

/* 0-3,8 */
int pmk_parse_cpus(const char *text, cpu_set_t *cpus);
/* Whether two such lists have no CPU in common. NULL stands for all. */
bool pmk_cpus_are_apart(const char *first, const char *second);

#endif /* PMK_PARSE_H */
