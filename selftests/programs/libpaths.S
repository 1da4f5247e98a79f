/* SPDX-License-Identifier: GPL-2.0-only */
/* What paths.cc loads with dlopen(): plugin_work(n) runs 2n + 1 instructions. */
#include "paths/function.h"

FUNCTION(plugin_work)
#ifdef __x86_64__
	dec	%rdi
	jnz	1b
#else
	subs	x0, x0, #1
	b.ne	1b
#endif
	ret
END(plugin_work)
