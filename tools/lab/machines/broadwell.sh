# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# A Xeon of the Broadwell-EX generation, such as the E7-8890 v4.

arch=amd64
cpu=Broadwell,model=79,stepping=1,-hypervisor
machine_modules=(msr intel_cstate)
