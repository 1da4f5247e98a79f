/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between architectures in breakpoints, calls and interrupts. */
#ifndef PMK_ARCH_H
#define PMK_ARCH_H

#include <linux/ptrace.h>
#include <linux/uaccess.h>

#include "trigger.h"

/* A call, as its first instruction finds it. */
struct pmk_frame {
	unsigned long sp;
	unsigned long return_address; /* 0 if it could not be read */
};

/* What a trap at one of a frame's guards means. */
enum pmk_verdict {
	PMK_STILL_INSIDE,
	PMK_RETURNED,
	PMK_UNWOUND,
};

#ifdef CONFIG_X86_64
#include "arch/x86.h"
#else
#include "arch/arm64.h"
#endif

#endif /* PMK_ARCH_H */
