/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_TARGET_H
#define PMK_TARGET_H

#include <stdbool.h>
#include <sys/types.h>

/* The measured process: a child that waits just before its exec, or a running one. */
struct pmk_target {
	pid_t pid;
	bool attached; /* it was running already, and is not our child */
	int pidfd; /* readable once it has ended */
	int stop_fd; /* readable when the user wants the results so far; or -1 */
};

/* The triggers are armed: let a child go on to its exec, and tell whoever waits. */
int pmk_target_release(struct pmk_target *target);

/*
 * After the target has ended: its status as a shell gives it, 0 if attached,
 * or negative if its exec failed. An engine that has reaped the child itself
 * passes the wait status; others pass NULL.
 */
int pmk_target_status(struct pmk_target *target, const int *wait_status);

#endif /* PMK_TARGET_H */
