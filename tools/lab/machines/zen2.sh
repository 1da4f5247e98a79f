# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# An EPYC of the Rome generation.

arch=amd64
cpu=EPYC-Rome,-hypervisor
machine_modules=(msr)
