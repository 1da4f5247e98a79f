// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "cli.h"
#include "output/output.h"
#include "save/save.h"

static struct pmk_output_options output;

static int parse_grouping(const char *text, void *value)
{
	enum pmk_grouping *by = value;

	if (!strcmp(text, "region"))
		*by = PMK_BY_REGION;
	else if (!strcmp(text, "thread"))
		*by = PMK_BY_THREAD;
	else if (!strcmp(text, "cpu"))
		*by = PMK_BY_CPU;
	else
		return pmk_fail("passes cannot be grouped by '%s'; choose region, thread or cpu",
				text);
	return 0;
}

static int report_into(FILE *file, char **paths)
{
	struct pmk_sink *sink = pmk_output_new(file, &output);
	int ret = sink ? 0 : -1;

	for (; !ret && *paths; paths++)
		ret = pmk_save_read(*paths, sink);
	return pmk_sink_close(sink) ?: ret;
}

static int run(int argc, char **argv)
{
	FILE *file;

	if (!argc)
		return pmk_fail("name the file to report on; 'pmk count --save FILE' writes one");
	if (cli_format && pmk_format_parse(cli_format, &output.format))
		return -1;
	file = cli_open(cli_output_path, stdout);
	return file ? cli_close(file, report_into(file, argv)) : -1;
}

static const struct cli_option options[] = {
	{ "by", 0, "region|thread|cpu", parse_grouping, &output.by,
	  "summarize each of these, in any format, in place of the passes" },
	{ "histogram", 0, NULL, cli_flag, &output.histogram, "draw each event's distribution" },
	{},
};

static const struct cli_group group = { .title = "Report", .options = options };

CLI_COMMAND(
	report, .summary = "show a saved run", .operands = "FILE...",
	.description =
		"Reads what --save kept, and writes it as 'pmk count' would have. It needs no module, and works on any machine.",
	.groups = { &group, &cli_output_group }, .run = run)
