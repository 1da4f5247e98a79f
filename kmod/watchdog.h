/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_WATCHDOG_H
#define PMK_WATCHDOG_H

/* If this fails, the PMU is found busy, which has its own message. */
void pmk_watchdog_pause(void);
/* Does nothing unless the watchdog was paused. Release the PMU first. */
void pmk_watchdog_resume(void);

#endif /* PMK_WATCHDOG_H */
