# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# A server with PMUv3, ETE and TRBE: a composite of Neoverse N1 and N2.

# shellcheck source=tools/lab/arm/board.sh
. "$top/tools/lab/arm/board.sh"

describe_trace()
{
	echo '/ { trbe { compatible = "arm,trace-buffer-extension"; interrupts = <1 2 4>; }; };'
	for_each_cpu <<-EOF
		/ {
			ete-%n {
				compatible = "arm,embedded-trace-extension";
				cpu = <&{/cpus/cpu@%n}>;
			};
		};
	EOF
}

machine_prepare()
{
	extend_device_tree <<-EOF
		$(describe_cpus)
		$(has_setting trace_nodes=0 || describe_trace)
	EOF
}
