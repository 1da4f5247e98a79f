# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# A board with memory-mapped ETMv4, a funnel, a replicator and a TMC.

# shellcheck source=tools/lab/arm/board.sh
. "$top/tools/lab/arm/board.sh"

machine_prepare()
{
	extend_device_tree <<<"$(describe_cpus)"
}
