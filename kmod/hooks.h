/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_HOOKS_H
#define PMK_HOOKS_H

int pmk_hooks_attach(void);
/* When this returns, none is running. */
void pmk_hooks_detach(void);

#endif /* PMK_HOOKS_H */
