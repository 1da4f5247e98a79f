// SPDX-License-Identifier: GPL-2.0-only
/* Names and lines to look up. Built with -O0, so each line is its own. */
#include <stdint.h>
#include <string>

extern "C" {
uint16_t small;
uint64_t table[4];
__thread int own;

static int chosen_plain(void)
{
	return 0;
}

static int (*choose(void))(void)
{
	return chosen_plain;
}

int chosen(void) __attribute__((ifunc("choose")));
}

namespace geometry
{
struct Shape {
	Shape();
	int area() const;
	int operator+(int more);
	int scale(int by);
	int scale(double by, const char *unit);
	int side;
};

Shape::Shape() : side(2)
{
}

int Shape::area() const
{
	int area = side * side; /* LINE: plain */

	return area;
}

int Shape::operator+(int more)
{
	return side + more;
}

int Shape::scale(int by)
{
	return side * by;
}

int Shape::scale(double by, const char *unit)
{
	return side * by + unit[0];
}

std::string title()
{
	return "square";
}
} // namespace geometry

template <typename T> T twice(T value)
{
	return value + value; /* LINE: template */
}

int main()
{
	geometry::Shape shape;
	int sum = 0;

	/* LINE: comment */
	for (int i = 0; i < 3; i++) /* LINE: loop */
		sum += shape.area() + twice(i) + twice(2L);
	return sum != 30 || chosen();
}
