# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Trace with Linux's own drivers, in a guest of the lab.

# Gives them the hardware, and sets $cs_etm to perf's name for user-mode trace.
use_linux_drivers()
{
	[ ! -d /sys/module/pmk ] || rmmod pmk
	if [ "$PMK_LAB_MACHINE" = juno ]; then
		drivers=(coresight-etm4x coresight-tmc coresight-funnel coresight-replicator)
		cs_etm=cs_etm/@tmc_etr0/u
	else
		drivers=(coresight-trbe coresight-etm4x)
		# shellcheck disable=SC2034 # for the caller
		cs_etm=cs_etm//u
	fi
	modprobe -a "${drivers[@]}"
}

remove_linux_drivers()
{
	modprobe -ra "${drivers[@]}"
}
