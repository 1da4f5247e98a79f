// SPDX-License-Identifier: GPL-2.0-only
/* The plugin's entry point. It takes machine=NAME, save=DIR or resume=DIR, and the knobs. */
#include <stdio.h>

#include "model.h"

#if QEMU_PLUGIN_VERSION != 7
#warning "QEMU's plugin API has changed: the models were written for version 7"
#endif

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

struct cpu cpus[MAX_CPUS];

static void init_cpu(unsigned int index, void *unused)
{
	struct cpu *cpu = &cpus[index];

	cpu->index = index;
	cpu->buffer = g_byte_array_new();
	retire_init_cpu(cpu);
	arch_init_cpu(cpu);
	snapshot_keep(cpu, "tally", cpu->tally, sizeof(cpu->tally));
	snapshot_keep(cpu, "counter", cpu->counter, sizeof(cpu->counter));
}

static void trap(unsigned int index, enum qemu_plugin_discon_type type, uint64_t from, uint64_t to,
		 void *unused)
{
	arch_trap(&cpus[index], type, from, to);
}

static bool take_argument(qemu_plugin_id_t id, const char *argument)
{
	const char *value = strchr(argument, '=') + 1;
	bool save = g_str_has_prefix(argument, "save=");

	if (g_str_has_prefix(argument, "machine="))
		return arch_select(value);
	if (!save && !g_str_has_prefix(argument, "resume="))
		return knob_set(argument);
	snapshot_init(id, value, save);
	return true;
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
					   char **argv)
{
	if (info->system.max_vcpus > MAX_CPUS) {
		fprintf(stderr, "lab: the models have at most %d CPUs.\n", MAX_CPUS);
		return -1;
	}
	for (int i = 0; i < argc; i++) {
		if (!take_argument(id, argv[i])) {
			fprintf(stderr, "lab: cannot set %s: docs/lab.md lists knobs and ranges.\n",
				argv[i]);
			return -1;
		}
	}

	retire_init();
	qemu_plugin_register_vcpu_init_cb(id, init_cpu, NULL);
	qemu_plugin_register_vcpu_tb_trans_cb(id, retire_translate, NULL);
	qemu_plugin_register_vcpu_discon_cb(id, QEMU_PLUGIN_DISCON_ALL, trap, NULL);
	qemu_plugin_register_vcpu_idle_cb(id, clock_halt, NULL);
	qemu_plugin_register_vcpu_resume_cb(id, clock_resume, NULL);
	return 0;
}
