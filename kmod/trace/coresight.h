/* SPDX-License-Identifier: GPL-2.0-only */
/* What every CoreSight component has. */
#ifndef PMK_TRACE_CORESIGHT_H
#define PMK_TRACE_CORESIGHT_H

#include <linux/io.h>
#include <linux/iopoll.h>

#define CS_CLAIMSET 0xfa0
#define CS_CLAIMCLR 0xfa4
#define CS_CLAIM_TAGS GENMASK(1, 0) /* the other is an external debugger's */
#define CS_CLAIM_SELF_HOSTED BIT(1)
#define CS_LAR 0xfb0
#define CS_LAR_KEY 0xc5acce55
#define CS_AUTHSTATUS 0xfb8
#define CS_DEVARCH 0xfbc
#define CS_DEVID 0xfc8

#define CS_TIMEOUT_US 100

static inline void pmk_cs_unlock(void __iomem *base)
{
	writel(CS_LAR_KEY, base + CS_LAR);
}

static inline void pmk_cs_lock(void __iomem *base)
{
	writel(0, base + CS_LAR);
}

/* The claim protocol, for any way of reaching the registers. True if the component is ours. */
#define pmk_cs_claim(read, write, component)                                                      \
	({                                                                                        \
		typeof(component) _at = (component);                                              \
		bool _ours = !(read(_at, CS_CLAIMCLR) & CS_CLAIM_TAGS);                           \
                                                                                                  \
		if (_ours) {                                                                      \
			write(_at, CS_CLAIMSET, CS_CLAIM_SELF_HOSTED);                            \
			isb();                                                                    \
			_ours = (read(_at, CS_CLAIMCLR) & CS_CLAIM_TAGS) == CS_CLAIM_SELF_HOSTED; \
			if (!_ours)                                                               \
				write(_at, CS_CLAIMCLR, CS_CLAIM_SELF_HOSTED);                    \
		}                                                                                 \
		_ours;                                                                            \
	})

static inline u32 pmk_cs_read(void __iomem *base, unsigned int offset)
{
	return readl_relaxed(base + offset);
}

static inline void pmk_cs_write(void __iomem *base, unsigned int offset, u32 value)
{
	writel_relaxed(value, base + offset);
}

#endif /* PMK_TRACE_CORESIGHT_H */
