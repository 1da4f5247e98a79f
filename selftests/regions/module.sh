#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The ways into and out of a region, through the module.
#
# make test: skylake neoverse

engine=module
# shellcheck source=selftests/regions/libpaths.sh
. "${0%/*}/libpaths.sh"

if has_pmu; then
	check_paths
else
	check "regions through the module" need_pmu
fi
run_checks
