/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMK_NMI_H
#define PMK_NMI_H

/* Only x86 lets a module see its NMIs. Detaching is always safe. */
#ifdef CONFIG_X86_64
int pmk_nmi_attach(void);
void pmk_nmi_detach(void);
#else
static inline int pmk_nmi_attach(void)
{
	return 0;
}

static inline void pmk_nmi_detach(void)
{
}
#endif

#endif /* PMK_NMI_H */
