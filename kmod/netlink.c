// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family, and the tie between the session and its socket. */
#include <linux/file.h>
#include <linux/module.h>
#include <linux/mutex.h>

#include "buffer.h"
#include "config.h"
#include "netlink.h"
#include "noise.h"
#include "session.h"
#include "trace/trace.h"
#include "trigger.h"

static struct genl_family family;

/* Protects @owner, and serialises every change to the session. */
static DEFINE_MUTEX(session_mutex);

static struct {
	const struct net *net; /* NULL if no session is open */
	u32 portid;
	struct pid *pid;
} owner;

static bool is_owner(const struct net *net, u32 portid)
{
	return READ_ONCE(owner.net) == net && READ_ONCE(owner.portid) == portid;
}

static void close_session(void)
{
	pmk_session_close();
	pmk_config_release();
	put_pid(owner.pid);
	WRITE_ONCE(owner.net, NULL);
	module_put(THIS_MODULE);
}

static int reply(struct genl_info *info, int (*fill)(struct sk_buff *skb, u32 arg), u32 arg)
{
	struct sk_buff *skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &family, 0, info->genlhdr->cmd);
	if (!header || fill(skb, arg)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static int put_core_type(struct sk_buff *skb, const struct pmk_core_type *type)
{
	struct nlattr *nest = nla_nest_start(skb, PMK_A_CORE_TYPE);
	char cpus[256];

	snprintf(cpus, sizeof(cpus), "%*pbl", cpumask_pr_args(&type->cpus));
	if (!nest || nla_put_u32(skb, PMK_A_CORE_TYPE_ID, type->id) ||
	    nla_put_string(skb, PMK_A_CORE_TYPE_CPUS, cpus) ||
	    nla_put_u32(skb, PMK_A_CORE_TYPE_VERSION, type->version) ||
	    nla_put_u32(skb, PMK_A_CORE_TYPE_WIDTH, type->width) ||
	    nla_put_u64_64bit(skb, PMK_A_CORE_TYPE_COUNTERS, type->counters, PMK_A_CORE_TYPE_PAD) ||
	    nla_put_u64_64bit(skb, PMK_A_CORE_TYPE_RESERVED, type->reserved, PMK_A_CORE_TYPE_PAD) ||
	    nla_put_u64_64bit(skb, PMK_A_CORE_TYPE_EVENTS, type->events, PMK_A_CORE_TYPE_PAD))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int fill_info(struct sk_buff *skb, u32 owner_pid)
{
	const char *unit = NULL, *problem = pmk_trace_survey(&unit);
	unsigned int i;

	if (nla_put_string(skb, PMK_A_VERSION, pmk_version) ||
	    nla_put_string(skb, PMK_A_BACKEND, pmk_pmu.ops ? pmk_pmu.ops->name : "none") ||
	    nla_put_u32(skb, PMK_A_TRIGGERS, pmk_trigger_count()) ||
	    nla_put_string(skb, problem ? PMK_A_TRACE_PROBLEM : PMK_A_TRACE_UNIT,
			   problem ?: unit) ||
	    (owner_pid && nla_put_u32(skb, PMK_A_PID, owner_pid)))
		return -EMSGSIZE;
	for (i = 0; i < pmk_pmu.nr_core_types; i++)
		if (put_core_type(skb, &pmk_pmu.core_types[i]))
			return -EMSGSIZE;
	for_each_set_bit(i, &pmk_pmu.quirks, BITS_PER_LONG)
		if (nla_put_string(skb, PMK_A_QUIRK, pmk_pmu.ops->quirks[i].description))
			return -EMSGSIZE;
	return 0;
}

static int cmd_info(struct sk_buff *skb, struct genl_info *info)
{
	pmk_pmu_survey();
	return reply(info, fill_info, owner.net ? pid_vnr(owner.pid) : 0);
}

static int fill_open(struct sk_buff *skb, u32 fd)
{
	return nla_put_u32(skb, PMK_A_BUFFER, fd) ||
	       nla_put_u32(skb, PMK_A_NOISE, pmk_noise_measured());
}

/* The descriptor is installed last, when nothing can fail any more. */
static int reply_with_buffer(struct genl_info *info)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	int err;

	if (fd < 0)
		return fd;
	err = reply(info, fill_open, fd);
	if (err)
		put_unused_fd(fd);
	else
		fd_install(fd, get_file(pmk_session.buffer->file));
	return err;
}

static int cmd_open(struct sk_buff *skb, struct genl_info *info)
{
	int err;

	if (owner.net)
		return pmk_refuse(info->extack, -EBUSY,
				  "the counters are busy with another pmk session; wait for it");

	pmk_pmu_survey();
	err = pmk_config_parse(skb, info) ?: pmk_session_open(info->extack);
	if (err) {
		pmk_config_release();
		return err;
	}

	__module_get(THIS_MODULE);
	owner.pid = get_pid(task_tgid(current));
	WRITE_ONCE(owner.portid, info->snd_portid);
	WRITE_ONCE(owner.net, genl_info_net(info));

	err = reply_with_buffer(info);
	if (err)
		close_session();
	return err;
}

static int cmd_attach(struct sk_buff *skb, struct genl_info *info)
{
	if (!info->attrs[PMK_A_PID])
		return pmk_refuse(info->extack, -EINVAL, "attach needs a process id");
	return pmk_session_attach(nla_get_u32(info->attrs[PMK_A_PID]),
				  nla_get_flag(info->attrs[PMK_A_ON_EXEC]), info->extack);
}

static int fill_stop(struct sk_buff *skb, u32 unused)
{
	const struct pmk_session *session = &pmk_session;
	u32 i, reached = 0;

	for (i = 0; i < session->nr_regions; i++)
		if (atomic64_read(&session->regions[i].arrivals))
			reached |= BIT(i);

	return nla_put_u64_64bit(skb, PMK_A_LOST_RECORDS, pmk_buffer_lost(session->buffer),
				 PMK_A_PAD) ||
	       nla_put_u64_64bit(skb, PMK_A_LOST_TASKS, atomic64_read(&session->lost_tasks),
				 PMK_A_PAD) ||
	       nla_put_u64_64bit(skb, PMK_A_DENIED_TASKS, atomic64_read(&session->denied_tasks),
				 PMK_A_PAD) ||
	       nla_put_u32(skb, PMK_A_PLACED, session->placed) ||
	       nla_put_u32(skb, PMK_A_REACHED, reached);
}

static int cmd_stop(struct sk_buff *skb, struct genl_info *info)
{
	pmk_session_stop();
	return reply(info, fill_stop, 0);
}

static int check_sender(struct sk_buff *skb, struct genl_info *info)
{
	if (info->genlhdr->cmd == PMK_CMD_INFO)
		return 0;
	if (!netlink_capable(skb, CAP_PERFMON) && !netlink_capable(skb, CAP_SYS_ADMIN))
		return pmk_refuse(
			info->extack, -EPERM,
			"measuring needs CAP_PERFMON; run pmk with sudo, or use --engine step");
	if (info->genlhdr->version != PMK_GENL_VERSION)
		return pmk_refuse(
			info->extack, -EPROTO,
			"the tool and the module are of different releases; rebuild both");
	if (info->genlhdr->cmd != PMK_CMD_OPEN && !is_owner(genl_info_net(info), info->snd_portid))
		return pmk_refuse(info->extack, -ENOTCONN,
				  "this socket has no session; open one first");
	return 0;
}

static int dispatch(struct sk_buff *skb, struct genl_info *info)
{
	static int (*const commands[])(struct sk_buff * skb, struct genl_info * info) = {
		[PMK_CMD_INFO] = cmd_info,
		[PMK_CMD_OPEN] = cmd_open,
		[PMK_CMD_ATTACH] = cmd_attach,
		[PMK_CMD_STOP] = cmd_stop,
	};
	int err;

	if (mutex_lock_killable(&session_mutex))
		return -EINTR;
	err = check_sender(skb, info) ?: commands[info->genlhdr->cmd](skb, info);
	mutex_unlock(&session_mutex);
	return err;
}

static const struct nla_policy attach_policy[PMK_A_ON_EXEC + 1] = {
	[PMK_A_PID] = { .type = NLA_U32 },
	[PMK_A_ON_EXEC] = { .type = NLA_FLAG },
};

static const struct genl_ops ops[] = {
	{
		.cmd = PMK_CMD_INFO,
		.doit = dispatch,
	},
	{
		.cmd = PMK_CMD_OPEN,
		.doit = dispatch,
		.policy = pmk_open_policy,
		.maxattr = PMK_OPEN_MAX_ATTR,
	},
	{
		.cmd = PMK_CMD_ATTACH,
		.doit = dispatch,
		.policy = attach_policy,
		.maxattr = ARRAY_SIZE(attach_policy) - 1,
	},
	{
		.cmd = PMK_CMD_STOP,
		.doit = dispatch,
	},
};

static struct genl_family family __ro_after_init = {
	.name = PMK_GENL_NAME,
	.version = PMK_GENL_VERSION,
	.module = THIS_MODULE,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.netnsok = true,
	.parallel_ops = true,
};

static int socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	/* Only this socket could make itself the owner, so others need not take the lock. */
	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC ||
	    !is_owner(socket->net, socket->portid))
		return NOTIFY_DONE;

	mutex_lock(&session_mutex);
	if (is_owner(socket->net, socket->portid))
		close_session();
	mutex_unlock(&session_mutex);
	return NOTIFY_OK;
}

static struct notifier_block socket_notifier = {
	.notifier_call = socket_event,
};

int __init pmk_netlink_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void pmk_netlink_exit(void)
{
	genl_unregister_family(&family);
	/* This waits for a socket_event() that has just dropped the last reference. */
	netlink_unregister_notifier(&socket_notifier);
}
