# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# A cloud guest: its PMU registers fault.

arch=amd64
cpu=Skylake-Server
machine_modules=(msr)
