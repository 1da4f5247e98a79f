# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# A Ryzen 3000. QEMU knows the core only by the name of its server part.

arch=amd64
cpu="EPYC-Rome,model=113,model-id=AMD Ryzen 9 3900X,-hypervisor"
machine_modules=(msr)
