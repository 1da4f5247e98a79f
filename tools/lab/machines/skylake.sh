# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# A Xeon of the Skylake-SP generation, such as the Gold 6148.

arch=amd64
cpu=Skylake-Server,-hypervisor
machine_modules=(msr intel_cstate)
