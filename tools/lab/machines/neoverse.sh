# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# A server with PMUv3, ETE and TRBE: a composite of Neoverse N1 and N2.

arch=arm64
cpu=neoverse-n1
machine_kernel_args=(kpti=0)

machine_prepare()
{
	extend_device_tree <<-EOF
		/ { model = "pmk lab: neoverse"; };
	EOF
}
