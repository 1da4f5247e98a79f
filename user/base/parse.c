// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/parse.h"
#include "base/util.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

struct unit {
	const char *name;
	uint64_t scale;
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

/* The scanners return where they stopped, or NULL. */
static const char *scan_digits(const char *text, int base, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, base);
	return errno ? NULL : end;
}

static const char *scan_number(const char *text, uint64_t *number)
{
	const char *end;
	uint64_t group;

	if (!strncasecmp(text, "0x", 2))
		return scan_digits(text, 16, number);
	end = scan_digits(text, 10, number);
	if (!end || end - text > 3 || *text == '0')
		return end;
	while (end && *end == ',' && strspn(end + 1, DIGITS) == 3) {
		end = scan_digits(end + 1, 10, &group);
		if (!end || __builtin_mul_overflow(*number, 1000, number) ||
		    __builtin_add_overflow(*number, group, number))
			return NULL;
	}
	return end;
}

static uint64_t find_scale(const char *text, const struct unit *units, uint64_t bare)
{
	size_t length = strcspn(text, BLANKS);

	if (!length)
		return bare;
	if (*skip_blanks(text + length))
		return 0;
	for (; units->name; units++)
		if (strlen(units->name) == length && !strncasecmp(text, units->name, length))
			return units->scale;
	return 0;
}

static bool scan_quantity(const char *text, const struct unit *units, uint64_t bare,
			  uint64_t *result)
{
	const char *decimals = "";
	uint64_t whole, scale, fraction = 0;
	size_t nr_decimals = 0;

	text = scan_number(skip_blanks(text), &whole);
	if (!text)
		return false;
	if (*text == '.') {
		decimals = text + 1;
		nr_decimals = strspn(decimals, DIGITS);
		text = decimals + nr_decimals;
	}
	scale = find_scale(skip_blanks(text), units, bare);
	while (nr_decimals--)
		fraction = (fraction + (decimals[nr_decimals] - '0') * scale) / 10;
	return scale && !__builtin_mul_overflow(whole, scale, result) &&
	       !__builtin_add_overflow(*result, fraction, result);
}

int pmk_parse_number(const char *text, uint64_t *number)
{
	const char *end = scan_number(skip_blanks(text), number);

	if (!end || *skip_blanks(end))
		return pmk_fail("'%s' is not a whole number below 2^64; write one such as 1000",
				text);
	return 0;
}

int pmk_parse_wrapping(const char *text, uint64_t *number)
{
	const char *start = skip_blanks(text);
	bool negative = *start == '-';

	if (pmk_parse_number(start + negative, number))
		return pmk_fail(
			"'%s' is not a whole number of 64 bits; write one such as 1000 or -100",
			text);
	if (negative)
		*number = -*number;
	return 0;
}

int pmk_parse_duration(const char *text, uint64_t unit, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "µs", 1000 },
		{ "μs", 1000 },
		{ "ms", 1000000 },
		{ "s", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },
		{ "h", 3600 * NSEC_PER_SEC },
		{},
	};

	if (!scan_quantity(text, units, unit, ns))
		return pmk_fail(
			"'%s' is not a duration; write one such as 250ns, 1.5us, 10ms or 2s", text);
	return 0;
}

int pmk_parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "B", 1 },
		{ "K", BIT(10) },
		{ "KB", BIT(10) },
		{ "KiB", BIT(10) },
		{ "M", BIT(20) },
		{ "MB", BIT(20) },
		{ "MiB", BIT(20) },
		{ "G", BIT(30) },
		{ "GB", BIT(30) },
		{ "GiB", BIT(30) },
		{},
	};

	if (!scan_quantity(text, units, 1, bytes))
		return pmk_fail("'%s' is not a size; write one such as 512K or 8M", text);
	return 0;
}

int pmk_parse_cpus(const char *text, cpu_set_t *cpus)
{
	const char *next = text;
	uint64_t first = 0, last;

	CPU_ZERO(cpus);
	do {
		next = scan_digits(skip_blanks(next), 10, &first);
		last = first;
		if (next && *next == '-')
			next = scan_digits(next + 1, 10, &last);
		if (!next || last < first || last >= CPU_SETSIZE)
			break;
		while (first <= last)
			CPU_SET(first++, cpus);
		next = skip_blanks(next);
		if (!*next)
			return 0;
	} while (*next++ == ',');
	return pmk_fail("'%s' is not a list of CPUs below %d; write one such as 2 or 0-3,8", text,
			CPU_SETSIZE);
}

bool pmk_cpus_are_apart(const char *first, const char *second)
{
	cpu_set_t a, b;

	if (!first || !second || pmk_parse_cpus(first, &a) || pmk_parse_cpus(second, &b))
		return false;
	CPU_AND(&a, &a, &b);
	return !CPU_COUNT(&a);
}
