/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_EVENT_CPU_H
#define PMK_EVENT_CPU_H

#include <stdbool.h>

#include "engine/module.h"

/* Cores that encode events alike. Tables name a set of them in each row. */
enum pmk_core {
	PMK_INTEL_OLD = 1 << 0, /* the architectural events and no more */
	PMK_SANDY_BRIDGE = 1 << 1,
	PMK_HASWELL = 1 << 2,
	PMK_BROADWELL = 1 << 3,
	PMK_SKYLAKE = 1 << 4,
	PMK_ICE_LAKE = 1 << 5,
	PMK_GOLDEN_COVE = 1 << 6,
	PMK_LION_COVE = 1 << 7,
	PMK_COUGAR_COVE = 1 << 8,
	PMK_INTEL_NEW = 1 << 9, /* and all that follow: the probes judge pmk's guesses */

	PMK_SILVERMONT = 1 << 10,
	PMK_ATOM = 1 << 11, /* Goldmont to Gracemont */
	PMK_CRESTMONT = 1 << 12,
	PMK_SKYMONT = 1 << 13,
	PMK_DARKMONT = 1 << 14,
	PMK_ATOM_NEW = 1 << 15,

	PMK_AMD_OLD = 1 << 16,
	PMK_BULLDOZER = 1 << 17,
	PMK_ZEN1 = 1 << 18,
	PMK_ROME = 1 << 19, /* Zen 2 with an erratum of its own */
	PMK_ZEN2 = 1 << 20,
	PMK_MILAN = 1 << 21, /* and Zen 3 with the same */
	PMK_ZEN3 = 1 << 22,
	PMK_ZEN4 = 1 << 23,
	PMK_ZEN5 = 1 << 24,
	PMK_AMD_NEW = 1 << 25,

	PMK_X86_OTHER = 1 << 26, /* of another vendor, whose codes pmk does not know */

	PMK_ARM_OTHER = 1 << 27,
	PMK_ARM_LOOSE_BRANCHES = 1 << 28,
	PMK_NEOVERSE = 1 << 29, /* and the large cores with the same events */
};

#define PMK_CORE_RANGE(first, last) (2U * (last) - (first))
#define PMK_INTEL PMK_CORE_RANGE(PMK_INTEL_OLD, PMK_ATOM_NEW)
#define PMK_E_CORES PMK_CORE_RANGE(PMK_SILVERMONT, PMK_ATOM_NEW)
#define PMK_AMD PMK_CORE_RANGE(PMK_AMD_OLD, PMK_AMD_NEW)
#define PMK_ZEN PMK_CORE_RANGE(PMK_ZEN1, PMK_AMD_NEW)
#define PMK_X86 (PMK_INTEL | PMK_AMD | PMK_X86_OTHER)
#define PMK_ARM PMK_CORE_RANGE(PMK_ARM_OTHER, PMK_NEOVERSE)

/* One core type of one product. A hybrid has two rows of one name, P first. */
struct pmk_model {
	const char *name;
	const char *title;
	enum pmk_core core;
	const char *table; /* libpfm4's name for it, or NULL */
	unsigned int nr_general; /* counters, as usually shipped */
};

/* Ends with a row that has no name. */
extern const struct pmk_model pmk_models[];

/* @vendor is CPUID's string, and @type its leaf 0x1a's core type, or 0. Neither fails. */
const struct pmk_model *pmk_model_x86(const char *vendor, unsigned int family, unsigned int model,
				      unsigned int type);
const struct pmk_model *pmk_model_arm(uint32_t midr);

/* The first row with that name, nickname or table, or NULL. */
const struct pmk_model *pmk_model_find(const char *name);

/* The names of Linux's PMUs for Arm cores, as a pattern. */
#define PMK_ARM_PMUS "armv[89]*"

struct pmk_cpu {
	char name[128];
	unsigned int nr_types; /* 0 with no PMU */
	unsigned int idle_types; /* a bit for each that has none of the run's CPUs */
	const struct pmk_model *models[PMK_MAX_CORE_TYPES];
	struct pmk_core_type types[PMK_MAX_CORE_TYPES];
};

/* This machine, as the module sees it; with no @info, as its model usually is. */
void pmk_cpu_detect(struct pmk_cpu *cpu, const struct pmk_module_info *info);

/* Another machine. */
int pmk_cpu_by_name(struct pmk_cpu *cpu, const char *name);

#endif /* PMK_EVENT_CPU_H */
