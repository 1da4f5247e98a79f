# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# A board with memory-mapped ETMv4, a funnel, a replicator and a TMC.

arch=arm64
cpu=cortex-a72
machine_kernel_args=(kpti=0)
