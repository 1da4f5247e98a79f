// SPDX-License-Identifier: GPL-2.0-only
/* From file.c:42 to an address, by DWARF's line tables. */
#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "error.h"
#include "region/line.h"

#define MAX_COPIES 6

/* The line as it stands in one function, or in one place where that was inlined. */
struct copy {
	Dwarf_Off function;
	const char *outermost;
	uint64_t address;
};

struct search {
	const struct pmk_binary *binary;
	const char *source;
	int line;
	bool has_source;
	int next_line; /* the first after @line that has code, or 0 */
	unsigned int count;
	struct copy copies[MAX_COPIES];
};

static bool ends_with_path(const char *path, const char *tail)
{
	size_t length = strlen(path), tail_length = strlen(tail);

	return length >= tail_length && !strcmp(path + length - tail_length, tail) &&
	       (length == tail_length || path[length - tail_length - 1] == '/');
}

static bool is_source(const struct search *search, Dwarf_Die *unit, const char *path)
{
	char whole[2 * PATH_MAX], canonical[PATH_MAX];
	Dwarf_Attribute attribute;
	const char *folder;

	if (!path || strcmp(basename(path), basename(search->source)) != 0)
		return false;

	folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	snprintf(whole, sizeof(whole), "%s/%s", folder && path[0] != '/' ? folder : "", path);
	return ends_with_path(whole, search->source) ||
	       (realpath(whole, canonical) && ends_with_path(canonical, search->source));
}

/*
 * Optimized code gives one address to a line and to what is inlined in it. The
 * line's own function is the one around it that is declared last before it.
 */
static void identify_function(const struct search *search, Dwarf_Die *unit, struct copy *copy)
{
	__autofree Dwarf_Die *innermost = NULL;
	__autofree Dwarf_Die *scopes = NULL;
	int count = 0, best = 0;

	if (dwarf_getscopes(unit, copy->address, &innermost) > 0)
		count = dwarf_getscopes_die(innermost, &scopes);

	copy->function = dwarf_dieoffset(unit);
	while (count-- > 0) {
		Dwarf_Die *scope = &scopes[count];
		int tag = dwarf_tag(scope), line;

		if (tag == DW_TAG_subprogram) {
			copy->outermost = dwarf_diename(scope);
			copy->function = dwarf_dieoffset(scope);
		} else if (tag != DW_TAG_inlined_subroutine) {
			continue;
		}
		if (!dwarf_decl_line(scope, &line) && line <= search->line && line >= best &&
		    is_source(search, unit, dwarf_decl_file(scope))) {
			copy->function = dwarf_dieoffset(scope);
			best = line;
		}
	}
}

static void add_copy(struct search *search, Dwarf_Die *unit, uint64_t address)
{
	struct copy copy = { .address = address };

	identify_function(search, unit, &copy);
	/* Rows come in order of address, and several units may describe one inline function. */
	for (unsigned int i = 0; i < search->count; i++)
		if (search->copies[i].function == copy.function ||
		    search->copies[i].address == address)
			return;
	search->copies[search->count++] = copy;
}

static void search_row(struct search *search, Dwarf_Die *unit, Dwarf_Line *row)
{
	bool is_statement, is_end;
	Dwarf_Addr address;
	size_t size;
	int line;

	if (dwarf_lineno(row, &line) || dwarf_linebeginstatement(row, &is_statement) ||
	    dwarf_lineendsequence(row, &is_end) || dwarf_lineaddr(row, &address) || !is_statement ||
	    is_end || !is_source(search, unit, dwarf_linesrc(row, NULL, NULL)))
		return;

	/* The linker leaves the lines of what it has discarded near address 0. */
	search->has_source = true;
	if (line < search->line || !pmk_binary_code(search->binary, address, &size))
		return;
	if (line > search->line)
		search->next_line = MIN(line, search->next_line ?: line);
	else if (pmk_binary_code_section(search->binary, address, &(uint64_t){ 0 },
					 &(uint64_t){ 0 }))
		add_copy(search, unit, address);
}

static void search_units(struct search *search, Dwarf *dwarf)
{
	Dwarf_CU *cursor = NULL;
	Dwarf_Lines *rows;
	Dwarf_Die unit;
	size_t count;

	while (!dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &unit, NULL)) {
		if (dwarf_tag(&unit) == DW_TAG_partial_unit ||
		    dwarf_getsrclines(&unit, &rows, &count))
			continue;
		for (size_t i = 0; i < count && search->count < MAX_COPIES; i++)
			search_row(search, &unit, dwarf_onesrcline(rows, i));
	}
}

static int conclude(const struct search *search, uint64_t *address)
{
	char list[MAX_COPIES * 128];
	int used = 0;

	*address = search->copies[0].address;
	if (search->count == 1 || !search->has_source)
		return search->has_source;
	if (!search->count && search->next_line)
		return pmk_fail("%s:%d has no code; the next line that has is %s:%d",
				search->source, search->line, search->source, search->next_line);
	if (!search->count)
		return pmk_fail("%s has no code from line %d on; give an earlier line",
				search->source, search->line);

	for (unsigned int i = 0; i < search->count; i++)
		used += snprintf(list + used, sizeof(list) - used, "%s%.56s in %.64s",
				 i ? ", " : "",
				 pmk_binary_spell(search->binary, search->copies[i].address).text,
				 search->copies[i].outermost ?: "?");
	return pmk_fail(
		"%s:%d has been compiled more than once in %s; choose one by its address: %s%s",
		search->source, search->line, search->binary->path, list,
		search->count == MAX_COPIES ? ", and perhaps more" : "");
}

int pmk_line_find(const struct pmk_binary *binary, const char *source, int line, uint64_t *address)
{
	struct search search = { .binary = binary, .source = source, .line = line };
	Dwarf *dwarf = dwarf_begin_elf(binary->debug ?: binary->elf, DWARF_C_READ, NULL);
	int ret;

	while (!strncmp(search.source, "./", 2) || !strncmp(search.source, "../", 3))
		search.source = strchr(search.source, '/') + 1;
	if (dwarf)
		search_units(&search, dwarf);
	ret = conclude(&search, address);
	dwarf_end(dwarf);
	return ret;
}
