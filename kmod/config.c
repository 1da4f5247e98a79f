// SPDX-License-Identifier: GPL-2.0-only
/* Turns an OPEN request into a session's settings, refusing what makes no sense. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/log2.h>
#include <linux/security.h>
#include <linux/sizes.h>
#include <net/sock.h>

#include "arch/arch.h"
#include "buffer.h"
#include "config.h"
#include "netlink.h"
#include "session.h"

#define DEFAULT_BUFFER_SIZE SZ_4M
#define MAX_TOTAL_BUFFER_SIZE SZ_2G
#define MAX_CPU_LIST 4096
/* A leader of kernel mode must not overflow again within its own interrupt. */
#define MIN_KERNEL_PERIOD 10000

static const struct nla_policy point_policy[PMK_A_POINT_MAX + 1] = {
	[PMK_A_POINT_FILE] = { .type = NLA_U32 },
	[PMK_A_POINT_OFFSET] = { .type = NLA_U64 },
	[PMK_A_POINT_ADDRESS] = { .type = NLA_U64 },
	[PMK_A_POINT_ACCESS] = NLA_POLICY_MAX(NLA_U32, PMK_ACCESS_READ_WRITE),
	[PMK_A_POINT_LENGTH] = NLA_POLICY_RANGE(NLA_U32, 1, 8),
};

static const struct nla_policy region_policy[PMK_A_REGION_MAX + 1] = {
	[PMK_A_REGION_KIND] = NLA_POLICY_MAX(NLA_U32, PMK_REGION_FUNCTION),
	[PMK_A_REGION_START] = NLA_POLICY_NESTED(point_policy),
	[PMK_A_REGION_END] = NLA_POLICY_NESTED(point_policy),
};

static const struct nla_policy counter_policy[PMK_A_COUNTER_MAX + 1] = {
	[PMK_A_COUNTER_SLOT] = NLA_POLICY_MAX(NLA_U32, PMK_MAX_SLOTS - 1),
	[PMK_A_COUNTER_CORE_TYPE] = NLA_POLICY_MAX(NLA_U32, PMK_MAX_CORE_TYPES - 1),
	[PMK_A_COUNTER_NUMBER] = NLA_POLICY_MAX(NLA_U32, PMK_MAX_COUNTER),
	[PMK_A_COUNTER_MODES] = NLA_POLICY_RANGE(NLA_U32, 1, PMK_MODE_USER | PMK_MODE_KERNEL),
	[PMK_A_COUNTER_CONFIG] = { .type = NLA_U64 },
	[PMK_A_COUNTER_EXTRA] = { .type = NLA_U64 },
	[PMK_A_COUNTER_PRESET] = { .type = NLA_U64 },
};

const struct nla_policy pmk_open_policy[PMK_OPEN_MAX_ATTR + 1] = {
	[PMK_A_REGION] = NLA_POLICY_NESTED(region_policy),
	[PMK_A_COUNTER] = NLA_POLICY_NESTED(counter_policy),
	[PMK_A_FLAGS] = NLA_POLICY_MASK(NLA_U32, PMK_SESSION_FLAGS),
	[PMK_A_CPUS] = { .type = NLA_NUL_STRING, .len = MAX_CPU_LIST },
	[PMK_A_BUFFER_SIZE] = { .type = NLA_U32 },
	[PMK_A_SKIP] = { .type = NLA_U64 },
	[PMK_A_PASSES] = { .type = NLA_U64 },
	[PMK_A_EVERY] = { .type = NLA_U64 },
	[PMK_A_SLOWER_THAN] = { .type = NLA_U64 },
	[PMK_A_SAMPLE_PERIOD] = { .type = NLA_U64 },
};

static u32 get_u32(const struct nlattr *attr, u32 absent)
{
	return attr ? nla_get_u32(attr) : absent;
}

static u64 get_u64(const struct nlattr *attr, u64 absent)
{
	return attr ? nla_get_u64(attr) : absent;
}

static int parse_point(struct pmk_point *point, const struct nlattr *nest,
		       struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[PMK_A_POINT_MAX + 1];
	unsigned int alignment;
	int err;

	err = nla_parse_nested(attrs, PMK_A_POINT_MAX, nest, point_policy, extack);
	if (err)
		return err;

	point->offset = get_u64(attrs[PMK_A_POINT_OFFSET], 0);
	point->address = get_u64(attrs[PMK_A_POINT_ADDRESS], 0);
	point->access = get_u32(attrs[PMK_A_POINT_ACCESS], PMK_ACCESS_EXECUTE);
	point->length = get_u32(attrs[PMK_A_POINT_LENGTH], 1);
	if (attrs[PMK_A_POINT_FILE]) {
		point->file = fget(nla_get_u32(attrs[PMK_A_POINT_FILE]));
		/* A socket held here could be the very one whose closing ends the session. */
		if (!point->file || !S_ISREG(file_inode(point->file)->i_mode))
			return pmk_refuse(extack, -EBADF,
					  "a point's descriptor must be an open regular file");
	} else if (point->offset || point->address < PAGE_SIZE) {
		return pmk_refuse(extack, -EINVAL,
				  "a point needs a file, or an address past the first page");
	}

	if (point->access == PMK_ACCESS_READ && !PMK_ARCH_WATCHES_READS)
		return pmk_refuse(extack, -EOPNOTSUPP,
				  "this CPU cannot trigger on reads alone; take writes too");
	alignment = point->access == PMK_ACCESS_EXECUTE ? PMK_ARCH_CODE_ALIGNMENT : point->length;
	if (!is_power_of_2(alignment) || !IS_ALIGNED(point->offset + point->address, alignment))
		return pmk_refuse(
			extack, -EINVAL,
			"a point must be an instruction, or 1, 2, 4 or 8 aligned bytes of data");
	return 0;
}

static bool is_in_kernel(const struct pmk_point *point)
{
	return !point->file && point->address >= TASK_SIZE_MAX;
}

static int check_kernel_region(const struct pmk_region *region, struct netlink_ext_ack *extack)
{
	if (region->kind != PMK_REGION_FUNCTION)
		return pmk_refuse(extack, -EINVAL,
				  "only a whole kernel function can be a region; use --function");
	if (!pmk_session.is_admin)
		return pmk_refuse(extack, -EPERM,
				  "a kernel region needs CAP_SYS_ADMIN; run pmk as root");
	if (IS_ENABLED(CONFIG_ARM64_PSEUDO_NMI) && pmk_session.sample_period)
		return pmk_refuse(
			extack, -EOPNOTSUPP,
			"with pseudo-NMIs a kernel region cannot be sampled; count it instead");
	if (security_locked_down(LOCKDOWN_PERF))
		return pmk_refuse(
			extack, -EPERM,
			"lockdown forbids kernel regions; boot without lockdown=confidentiality");
	return 0;
}

static unsigned int triggers_needed(const struct pmk_region *region)
{
	if (region->kind == PMK_REGION_PROGRAM)
		return 0;
	/* One breakpoint can move between two instructions. */
	if (region->kind == PMK_REGION_RANGE &&
	    region->points[PMK_START].access == PMK_ACCESS_EXECUTE &&
	    region->points[PMK_END].access == PMK_ACCESS_EXECUTE)
		return 1;
	return PMK_ARCH_STEPS ? PMK_NR_ROLES : PMK_NR_POINTS;
}

static int parse_region(const struct nlattr *nest, struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[PMK_A_REGION_MAX + 1];
	struct pmk_region *region;
	struct pmk_point *start, *end;
	int err;

	if (pmk_session.nr_regions == PMK_MAX_REGIONS)
		return pmk_refuse(extack, -E2BIG,
				  "a session has at most " __stringify(PMK_MAX_REGIONS) " regions");
	region = &pmk_session.regions[pmk_session.nr_regions++];
	start = &region->points[PMK_START];
	end = &region->points[PMK_END];

	err = nla_parse_nested(attrs, PMK_A_REGION_MAX, nest, region_policy, extack);
	if (!err && attrs[PMK_A_REGION_START])
		err = parse_point(start, attrs[PMK_A_REGION_START], extack);
	if (!err && attrs[PMK_A_REGION_END])
		err = parse_point(end, attrs[PMK_A_REGION_END], extack);
	if (err)
		return err;

	region->kind = get_u32(attrs[PMK_A_REGION_KIND], PMK_REGION_PROGRAM);
	region->has_end = attrs[PMK_A_REGION_END];
	region->in_kernel = is_in_kernel(start) || is_in_kernel(end);
	region->nr_triggers = triggers_needed(region);

	if ((region->kind == PMK_REGION_PROGRAM) != !attrs[PMK_A_REGION_START])
		return pmk_refuse(extack, -EINVAL,
				  "a range or a function has a start, and a program has none");
	if (region->has_end && region->kind != PMK_REGION_RANGE)
		return pmk_refuse(extack, -EINVAL, "only a range has an end");
	if (region->kind == PMK_REGION_FUNCTION && start->access != PMK_ACCESS_EXECUTE)
		return pmk_refuse(extack, -EINVAL, "a function starts at an instruction");
	return region->in_kernel ? check_kernel_region(region, extack) : 0;
}

static int parse_counter(const struct nlattr *nest, struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[PMK_A_COUNTER_MAX + 1];
	struct pmk_counter counter = {};
	unsigned int core_type;
	int err;

	err = nla_parse_nested(attrs, PMK_A_COUNTER_MAX, nest, counter_policy, extack);
	if (err)
		return err;

	core_type = get_u32(attrs[PMK_A_COUNTER_CORE_TYPE], 0);
	counter.slot = get_u32(attrs[PMK_A_COUNTER_SLOT], 0);
	counter.number = get_u32(attrs[PMK_A_COUNTER_NUMBER], 0);
	counter.modes = get_u32(attrs[PMK_A_COUNTER_MODES], PMK_MODE_USER);
	counter.config = get_u64(attrs[PMK_A_COUNTER_CONFIG], 0);
	counter.extra = get_u64(attrs[PMK_A_COUNTER_EXTRA], 0);
	counter.interrupts = pmk_session.sample_period && !counter.slot;
	if (counter.interrupts && counter.modes & PMK_MODE_KERNEL &&
	    pmk_session.sample_period < MIN_KERNEL_PERIOD)
		return pmk_refuse(
			extack, -ERANGE,
			"a leader that counts kernel mode needs a period of 10,000 or more");
	err = pmk_pmu_add_counter(&pmk_session.counter_sets[core_type], core_type, &counter,
				  extack);
	if (err)
		return err;

	pmk_session.counter_sets[core_type].user_reads = pmk_session.flags & PMK_SESSION_USER_READ;
	pmk_session.sample_granule = max(pmk_session.sample_granule,
					 pmk_session.counter_sets[core_type].granule);
	pmk_session.presets[counter.slot] = get_u64(attrs[PMK_A_COUNTER_PRESET], PMK_COUNT_ORIGIN);
	pmk_session.nr_slots = max(pmk_session.nr_slots, counter.slot + 1);
	return 0;
}

static int parse_settings(struct nlattr **attrs, struct netlink_ext_ack *extack)
{
	struct pmk_session *session = &pmk_session;

	session->flags = get_u32(attrs[PMK_A_FLAGS], 0);
	session->skip = get_u64(attrs[PMK_A_SKIP], 0);
	session->passes = get_u64(attrs[PMK_A_PASSES], 0) ?: U64_MAX;
	session->every = get_u64(attrs[PMK_A_EVERY], 0) ?: 1;
	session->slower_than = get_u64(attrs[PMK_A_SLOWER_THAN], 0);
	session->sample_period = get_u64(attrs[PMK_A_SAMPLE_PERIOD], 0);

	if (session->sample_period > PMK_MAX_SAMPLE_PERIOD)
		return pmk_refuse(extack, -ERANGE, "a sampling period is at most 2,147,418,112");

	session->buffer_size = get_u32(attrs[PMK_A_BUFFER_SIZE], DEFAULT_BUFFER_SIZE);
	if (session->buffer_size < PMK_MIN_BUFFER_SIZE ||
	    session->buffer_size > PMK_MAX_BUFFER_SIZE ||
	    session->buffer_size * num_online_cpus() > MAX_TOTAL_BUFFER_SIZE)
		return pmk_refuse(extack, -ERANGE,
				  "a buffer holds 128 KiB to 256 MiB, and all together 2 GiB");

	cpumask_copy(&session->pmu_cpus, cpu_possible_mask);
	if (attrs[PMK_A_CPUS] && (cpulist_parse(nla_data(attrs[PMK_A_CPUS]), &session->pmu_cpus) ||
				  !cpumask_intersects(&session->pmu_cpus, cpu_online_mask)))
		return pmk_refuse(extack, -EINVAL,
				  "the CPUs must be a list such as 0-3,8, with one of them online");
	return 0;
}

static bool is_plain(const struct pmk_session *session)
{
	return session->nr_regions == 1 && !session->regions[0].in_kernel && !session->skip &&
	       session->passes == U64_MAX && session->every == 1 && !session->slower_than &&
	       !session->sample_period &&
	       !(session->flags & (PMK_SESSION_CAUSES | PMK_SESSION_TRACE));
}

/* kptr_restrict is not exported, but %pK obeys it. */
bool pmk_kernel_addresses_are_shown(void)
{
	char text[2 * sizeof(void *) + 1];

	snprintf(text, sizeof(text), "%pK", &pmk_session);
	return text[strspn(text, "0")];
}

/* Both the socket's opener and its writer, who may be a set-user-ID program, must have a right. */
static void note_rights(struct pmk_session *session, const struct sk_buff *skb)
{
	const struct file *socket = NETLINK_CB(skb).sk->sk_socket->file;

	session->cred = get_cred(socket ? socket->f_cred : current_cred());
	session->is_admin = netlink_capable(skb, CAP_SYS_ADMIN);
	session->may_follow_any_task = netlink_capable(skb, CAP_SYS_PTRACE);
	session->may_see_kernel = netlink_capable(skb, CAP_SYSLOG) &&
				  !security_locked_down(LOCKDOWN_PERF) &&
				  pmk_kernel_addresses_are_shown();
}

int pmk_config_parse(const struct sk_buff *skb, struct genl_info *info)
{
	struct netlink_ext_ack *extack = info->extack;
	const struct nlattr *attr;
	int err, remaining;

	memset(&pmk_session, 0, sizeof(pmk_session));
	note_rights(&pmk_session, skb);
	err = parse_settings(info->attrs, extack);
	if (err)
		return err;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, remaining) {
		if (nla_type(attr) == PMK_A_REGION)
			err = parse_region(attr, extack);
		else if (nla_type(attr) == PMK_A_COUNTER)
			err = parse_counter(attr, extack);
		if (err) {
			NL_SET_BAD_ATTR(extack, attr);
			return err;
		}
	}
	if (!pmk_session.nr_regions)
		return pmk_refuse(extack, -EINVAL, "a session needs a region");
	if (pmk_session.sample_period && !pmk_session.nr_slots)
		return pmk_refuse(extack, -EINVAL, "sampling needs a hardware event to lead");
	pmk_session.plain = is_plain(&pmk_session);
	return pmk_buffer_check_size(pmk_session.buffer_size, extack);
}

void pmk_config_release(void)
{
	unsigned int i, role;

	put_cred(pmk_session.cred);
	for (i = 0; i < pmk_session.nr_regions; i++) {
		for (role = 0; role < PMK_NR_POINTS; role++) {
			struct file *file = pmk_session.regions[i].points[role].file;

			if (file)
				fput(file);
		}
	}
}
