# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# An Alder Lake: even CPUs are P cores, odd ones E cores.

arch=amd64
cpu="Skylake-Client,model=151,stepping=2,level=0x1a,-hypervisor"
machine_modules=(msr intel_cstate)
cpu+=",model-id=12th Gen Intel Core Processor (Alder Lake)"
