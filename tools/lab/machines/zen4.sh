# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# An EPYC of the Genoa generation, with PerfMonV2.

arch=amd64
cpu=EPYC-Genoa,-la57,-hypervisor
machine_modules=(msr)
