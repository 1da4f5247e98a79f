// SPDX-License-Identifier: GPL-2.0-only
/* What optimizers copy, move and rename. compilers.sh builds it in several ways. */
#include <iostream>
#include <stdlib.h>

#define APART __attribute__((noinline))

volatile int sink;

namespace
{
APART void hidden()
{
	sink = 11;
}
} // namespace

namespace space
{
template <typename T> APART void store(T value)
{
	sink = value; /* LINE: template */
}

struct First {
	virtual void first()
	{
	}
};

struct Second {
	virtual void run() = 0;
};

struct Both : First, Second {
	void run() override;
	void get();
	void get() const;
};

APART void Both::run()
{
	sink = 12;
}

APART void Both::get()
{
	sink = 13;
}

APART void Both::get() const
{
	sink = 14;
}
} // namespace space

static inline __attribute__((always_inline)) void bump()
{
	sink = sink + 1; /* LINE: inlined */
}

APART void bumps()
{
	bump();
	sink = 15;
	bump();
}

APART void checked(int value)
{
	/* clang-format off */
	if (value > 100) throw value; /* LINE: cold */
	/* clang-format on */
	sink = value;
}

int main(int argc, char **)
{
	void *(*volatile allocate)(size_t) = malloc;
	std::ostream &(std::ostream::*volatile print)(long) = &std::ostream::operator<<;
	auto local = [](auto value) APART {
		sink = 3 * value; /* LINE: lambda */
	};
	space::Both both;

	hidden();
	space::store(argc);
	space::store(argc * 0.5);
	local(argc);
	local(argc * 0.5);
	both.run();
	both.get();
	both.get();
	static_cast<const space::Both &>(both).get();
	bumps();
	checked(argc);
	sink = malloc(1) == allocate(1);
	(std::cout.*print)(7);
}
