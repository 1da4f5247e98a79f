// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "cli.h"

#define WIDTH 80
#define HELP_COLUMN 28

/* Fills lines with @text from @indent on; the cursor is at @column. */
static void print_wrapped(const char *text, int column, int indent)
{
	bool fresh = true;

	while (*text) {
		int length = (int)strcspn(text, "\n ");

		if (fresh ? column && column + 2 > indent : column + 1 + length > WIDTH) {
			putchar('\n');
			column = 0;
			fresh = true;
		}
		column += printf("%*s%.*s", fresh ? indent - column : 1, "", length, text);
		text += length;
		fresh = *text == '\n';
		if (fresh) {
			fputs("\n\n", stdout);
			column = 0;
		}
		text += strspn(text, "\n ");
	}
	putchar('\n');
}

static void print_option(const struct cli_option *option)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	column += printf("--%s", option->name);
	if (option->argument)
		column += printf(" %s", option->argument);
	print_wrapped(option->help, column, HELP_COLUMN);
}

void cli_print_help(const struct cli_command *command)
{
	printf("Usage: pmk %s%s%s%s\n\n", command->name, command->groups[0] ? " [OPTION]..." : "",
	       command->operands ? " " : "", command->operands ?: "");
	print_wrapped(command->description ?: command->summary, 0, 0);
	cli_for_each_group(group, command) {
		if ((*group)->title)
			printf("\n%s:\n", (*group)->title);
		cli_for_each_option(option, *group)
			print_option(option);
	}
}

void cli_print_commands(void)
{
	puts("Usage: pmk COMMAND [OPTION]... [-- PROGRAM [ARGUMENT]...]\n\n"
	     "Exact PMU counts and Arm trace of a region of an unmodified program.\n\n"
	     "Commands:");
	for (const struct cli_command *command = cli_commands; command; command = command->next)
		print_wrapped(command->summary, printf("  %s", command->name), 14);
	puts("\n'pmk COMMAND --help' describes one. 'pmk --version' prints the version.");
}
