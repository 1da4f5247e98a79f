// SPDX-License-Identifier: GPL-2.0-only
/* The CPUs that pmk knows by name. One that is missing gets its vendor's last row. */
#include <strings.h>

#include "event/cpu.h"
#include "util.h"

#define INTEL_TYPE_ATOM 0x20
#define ARM_IMPLEMENTER_ARM 0x41

const struct pmk_model pmk_models[] = {
	{ "intel-old", "Intel before Sandy Bridge", PMK_INTEL_OLD, NULL, 2 },
	{ "sandybridge", "Sandy Bridge", PMK_SANDY_BRIDGE, "snb", 4 },
	{ "sandybridge-x", "Sandy Bridge server", PMK_SANDY_BRIDGE, "snb_ep", 4 },
	{ "ivybridge", "Ivy Bridge", PMK_SANDY_BRIDGE, "ivb", 4 },
	{ "ivybridge-x", "Ivy Bridge server", PMK_SANDY_BRIDGE, "ivb_ep", 4 },
	{ "haswell", "Haswell", PMK_HASWELL, "hsw", 4 },
	{ "haswell-x", "Haswell server", PMK_HASWELL, "hsw_ep", 4 },
	{ "broadwell-client", "Broadwell client", PMK_BROADWELL, "bdw", 4 },
	{ "broadwell", "Broadwell server", PMK_BROADWELL, "bdw_ep", 4 },
	{ "skylake-client", "Skylake to Comet Lake", PMK_SKYLAKE, "skl", 4 },
	{ "skylake", "Skylake or Cascade Lake server", PMK_SKYLAKE, "skx", 4 },
	{ "icelake-client", "Ice Lake to Rocket Lake", PMK_ICE_LAKE, "icl", 8 },
	{ "icelake", "Ice Lake server", PMK_ICE_LAKE, "icx", 8 },
	{ "sapphirerapids", "Sapphire or Emerald Rapids", PMK_GOLDEN_COVE, "spr", 8 },
	{ "graniterapids", "Granite Rapids", PMK_GOLDEN_COVE, "gnr", 8 },
	{ "alderlake", "Alder or Raptor Lake P-core", PMK_GOLDEN_COVE, "adl_glc", 8 },
	{ "alderlake", "Alder or Raptor Lake E-core", PMK_ATOM, "adl_grt", 6 },
	{ "meteorlake", "Meteor Lake P-core", PMK_GOLDEN_COVE, NULL, 8 },
	{ "meteorlake", "Meteor Lake E-core", PMK_CRESTMONT, NULL, 8 },
	{ "lunarlake", "Lunar or Arrow Lake P-core", PMK_LION_COVE, NULL, 10 },
	{ "lunarlake", "Lunar or Arrow Lake E-core", PMK_CRESTMONT, NULL, 8 },
	{ "pantherlake", "Panther Lake P-core", PMK_COUGAR_COVE, NULL, 10 },
	{ "pantherlake", "Panther Lake E-core", PMK_CRESTMONT, NULL, 8 },
	{ "silvermont", "Silvermont", PMK_ATOM, "slm", 2 },
	{ "goldmont", "Goldmont", PMK_ATOM, "glm", 4 },
	{ "tremont", "Tremont", PMK_ATOM, "tmt", 4 },
	{ "gracemont", "Gracemont", PMK_ATOM, "adl_grt", 6 },
	{ "sierraforest", "Sierra Forest", PMK_CRESTMONT, NULL, 8 },
	{ "intel", "newer Intel P-core", PMK_INTEL_NEW, NULL, 8 },
	{ "intel", "newer Intel E-core", PMK_CRESTMONT, NULL, 8 },

	{ "amd-old", "AMD before Zen", PMK_AMD_OLD, NULL, 4 },
	{ "zen1", "Zen", PMK_ZEN1, "amd64_fam17h_zen1", 6 },
	{ "zen2", "Zen 2", PMK_ZEN2, "amd64_fam17h_zen2", 6 },
	{ "milan", "Zen 3 server", PMK_MILAN, "amd64_fam19h_zen3", 6 },
	{ "zen3", "Zen 3", PMK_ZEN3, "amd64_fam19h_zen3", 6 },
	{ "zen4", "Zen 4", PMK_ZEN4, "amd64_fam19h_zen4", 6 },
	{ "zen5", "Zen 5", PMK_ZEN5, "amd64_fam1ah_zen5", 6 },
	{ "amd", "newer AMD core", PMK_AMD_NEW, NULL, 6 },

	{ "cortex-a53", "Cortex-A53", PMK_ARM_OTHER, "arm_ac53", 6 },
	{ "cortex-a55", "Cortex-A55", PMK_ARM_LOOSE_BRANCHES, "arm_ac55", 6 },
	{ "cortex-a57", "Cortex-A57", PMK_ARM_OTHER, "arm_ac57", 6 },
	{ "cortex-a72", "Cortex-A72", PMK_ARM_OTHER, "arm_ac72", 6 },
	{ "cortex-a75", "Cortex-A75", PMK_ARM_LOOSE_BRANCHES, NULL, 6 },
	{ "cortex-a76", "Cortex-A76", PMK_NEOVERSE, "arm_ac76", 6 },
	{ "cortex-a520", "Cortex-A520", PMK_ARM_LOOSE_BRANCHES, NULL, 6 },
	{ "neoverse-e1", "Neoverse E1", PMK_ARM_LOOSE_BRANCHES, NULL, 6 },
	{ "neoverse-n1", "Neoverse N1", PMK_NEOVERSE, "arm_n1", 6 },
	{ "neoverse-n2", "Neoverse N2", PMK_NEOVERSE, "arm_n2", 6 },
	{ "neoverse-n3", "Neoverse N3", PMK_NEOVERSE, "arm_n3", 6 },
	{ "neoverse-v1", "Neoverse V1", PMK_NEOVERSE, "arm_v1", 6 },
	{ "neoverse-v2", "Neoverse V2", PMK_NEOVERSE, "arm_v2", 6 },
	{ "neoverse-v3", "Neoverse V3", PMK_NEOVERSE, "arm_v3", 6 },
	{ "armv8", "Arm core with PMUv3", PMK_ARM_OTHER, NULL, 6 },
	{}
};

static const struct {
	const char *nickname;
	const char *name;
} nicknames[] = {
	{ "broadwell-x", "broadwell" }, { "broadwell-ex", "broadwell" },
	{ "skylake-x", "skylake" },	{ "skylake-sp", "skylake" },
	{ "cascadelake", "skylake" },	{ "emeraldrapids", "sapphirerapids" },
	{ "raptorlake", "alderlake" },	{ "hybrid", "alderlake" },
	{ "arrowlake", "lunarlake" },	{ "neoverse", "neoverse-n1" },
};

/* Model numbers in Intel's family 6. */
static const struct {
	const char *name;
	uint8_t numbers[6];
} intel_numbers[] = {
	{ "sandybridge", { 0x2a } },
	{ "sandybridge-x", { 0x2d } },
	{ "ivybridge", { 0x3a } },
	{ "ivybridge-x", { 0x3e } },
	{ "haswell", { 0x3c, 0x45, 0x46 } },
	{ "haswell-x", { 0x3f } },
	{ "broadwell-client", { 0x3d, 0x47 } },
	{ "broadwell", { 0x4f, 0x56 } },
	{ "skylake-client", { 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 } },
	{ "skylake", { 0x55 } },
	{ "icelake-client", { 0x7d, 0x7e, 0x8c, 0x8d, 0xa7 } },
	{ "icelake", { 0x6a, 0x6c } },
	{ "sapphirerapids", { 0x8f, 0xcf } },
	{ "graniterapids", { 0xad, 0xae } },
	{ "alderlake", { 0x97, 0x9a, 0xb7, 0xba, 0xbf } },
	{ "meteorlake", { 0xaa, 0xac, 0xb5 } },
	{ "lunarlake", { 0xbd, 0xc5, 0xc6 } },
	{ "pantherlake", { 0xcc } },
	{ "silvermont", { 0x37, 0x4a, 0x4c, 0x4d, 0x5a } },
	{ "goldmont", { 0x5c, 0x5f, 0x7a } },
	{ "tremont", { 0x86, 0x96, 0x9c } },
	{ "gracemont", { 0xbe } },
	{ "sierraforest", { 0xaf, 0xb6 } },
	{ "intel-old", { 0x57, 0x85 } }, /* Xeon Phi */
};

/* Each row holds up to its family and model, written as one number. */
static const struct {
	unsigned int last;
	const char *name;
} amd_numbers[] = {
	{ 0x16ff, "amd-old" }, { 0x172f, "zen1" }, { 0x17ff, "zen2" }, { 0x18ff, "zen1" },
	{ 0x190f, "milan" },   { 0x191f, "zen4" }, { 0x195f, "zen3" }, { 0x19ff, "zen4" },
	{ 0x1a4f, "zen5" },    { 0x1a5f, "amd" },  { 0x1a7f, "zen5" },
};

static const struct {
	unsigned int part;
	const char *name;
} arm_numbers[] = {
	{ 0xd03, "cortex-a53" },  { 0xd05, "cortex-a55" },  { 0xd07, "cortex-a57" },
	{ 0xd08, "cortex-a72" },  { 0xd0a, "cortex-a75" },  { 0xd0b, "cortex-a76" },
	{ 0xd0c, "neoverse-n1" }, { 0xd40, "neoverse-v1" }, { 0xd49, "neoverse-n2" },
	{ 0xd4a, "neoverse-e1" }, { 0xd4f, "neoverse-v2" }, { 0xd80, "cortex-a520" },
	{ 0xd84, "neoverse-v3" }, { 0xd8e, "neoverse-n3" },
};

const struct pmk_model *pmk_model_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(nicknames); i++)
		if (!strcasecmp(name, nicknames[i].nickname))
			name = nicknames[i].name;

	for (const struct pmk_model *model = pmk_models; model->name; model++)
		if (!strcasecmp(name, model->name) ||
		    (model->table && !strcasecmp(name, model->table)))
			return model;
	return NULL;
}

static const char *intel_name(unsigned int family, unsigned int number)
{
	if (family != 6)
		return family > 15 ? "intel" : "intel-old";

	for (size_t i = 0; number && i < ARRAY_SIZE(intel_numbers); i++)
		for (size_t j = 0; j < ARRAY_SIZE(intel_numbers[i].numbers); j++)
			if (intel_numbers[i].numbers[j] == number)
				return intel_numbers[i].name;
	return number > 0x55 ? "intel" : "intel-old";
}

static const char *amd_name(unsigned int family, unsigned int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(amd_numbers); i++)
		if ((family << 8 | number) <= amd_numbers[i].last)
			return amd_numbers[i].name;
	return "amd";
}

const struct pmk_model *pmk_model_x86(bool intel, unsigned int family, unsigned int model,
				      unsigned int type)
{
	const struct pmk_model *row = pmk_model_find(intel ? intel_name(family, model) :
							     amd_name(family, model));

	if (type == INTEL_TYPE_ATOM && !strcasecmp(row[1].name, row->name))
		row++;
	return row;
}

const struct pmk_model *pmk_model_arm(uint32_t midr)
{
	for (size_t i = 0; i < ARRAY_SIZE(arm_numbers); i++)
		if (midr >> 24 == ARM_IMPLEMENTER_ARM && (midr >> 4 & 0xfff) == arm_numbers[i].part)
			return pmk_model_find(arm_numbers[i].name);
	return pmk_model_find("armv8");
}
