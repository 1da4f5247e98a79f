#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Lines, C++ names and stubs, as different compilers and linkers leave them.
#
# make test: host

# shellcheck source=selftests/lib.sh
. "${0%/*}/../lib.sh"

source_file=$selftests/regions/copies.cc
count=(pmk count --engine step --format jsonl -o passes)

need()
{
	local tool

	for tool; do
		command -v "$tool" >/dev/null || skip "needs $tool"
	done
}

# build COMPILER OPTION...
build()
{
	need "$1"
	"$@" -g -o program "$source_file"
}

line()
{
	echo "copies.cc:$(grep -n "LINE: $1" "$source_file" | cut -d: -f1)"
}

# passes COUNT PMK_OPTION...
passes()
{
	succeed "${count[@]}" "${@:2}" -- ./program
	expect_json passes "length == $1 and all(.complete)"
}

refuses()
{
	expect_refusal "$1" "${count[@]}" "${@:2}" -- ./program
}

copies_are_refused()
{
	local mark

	build "$@"
	for mark in template inlined lambda; do
		refuses "more than once|several places" --start "$(line "$mark")"
	done
}

no_dwo_file()
{
	build g++ -O1 -gsplit-dwarf
	rm ./*.dwo
	refuses "choose one.*space::store<.*space::store<" --start "$(line template)"
}

# The throw lies below the function, in a part that this run never enters.
cold_part()
{
	build g++ -O2 -freorder-blocks-and-partition
	[[ $(nm program) == *checked*.cold* ]] || skip "this compiler splits no function"
	passes 1 --function "$(line cold)"
}

# Line 2 has two rows that adjoin, and line 3 two that do not.
unmarked_lines()
{
	cat >main.s <<-'EOF'
		.file 1 "main.c"
		.globl main
		main: .loc 1 1; nop
		.loc 1 2 is_stmt 0; nop
		.loc 1 2 5; nop
		.loc 1 3; nop
		.loc 1 4; nop
		.loc 1 3; ret
	EOF
	gcc -g -Wl,-z,noexecstack -o program main.s
	run "${count[@]}" --start main.c:2 --end main.c:4 -- ./program
	expect_json passes 'map(.events.instructions.value) == [3]'
	refuses "several places.* in main, .* in main$" --start main.c:3
}

# Both units describe the one copy that the linker keeps.
line_in_a_header()
{
	printf '%s\n' 'inline void spin() {' 'for (volatile int i = 0; i < 2;)' 'i = i + 1; }' >spin.h
	echo 'void other() { spin(); }' >other.cc
	echo 'int main() { spin(); }' >main.cc
	g++ -g -include spin.h -o program main.cc other.cc
	passes 1 --start spin.h:2 --end spin.h:3
}

cxx_names()
{
	build g++ -O1
	passes 1 --function hidden
	passes 1 --function 'Both::run()'
	passes 2 --function 'space::Both::get()'
	passes 1 --function 'space::Both::get() const'
	passes 1 --function 'std::ostream::operator<<(long)'
	refuses "ambiguous" --function space::Both::get
	refuses "did you mean 'space::Both::run'" --function run
	refuses "'std' in .* inlined" --function std
	refuses "did you mean 'glob@GLIBC_[0-9.]*' or 'glob@GLIBC_" --function glob@GLIBC_1
	refuses "no symbol 'x*' in .* inlined" --function "$(printf 'x%.0s' {1..2000})"
}

# stub_is_at FILE NAME ADDRESS: by what pmk says of the next byte.
stub_is_at()
{
	refuses "use its start, ${1#./}:$(printf %#x "$3")," --start "$1:$2@plt+1"
}

# One function has its address taken too, which moves its stub to .plt.got on x86.
stubs()
{
	local address name seen=0

	build g++ -O1 -shared -fPIC "$@"
	mv program lib.so
	cp "$programs/known" program
	while read -r address name; do
		stub_is_at ./lib.so "$name" "0x$address"
		stub_is_at ./lib.so "$(c++filt "$name")" "0x$address"
		seen=$((seen + 1))
	done < <(objdump -d lib.so | sed -n 's/^\([0-9a-f]*\) <\(malloc\|_Z7checkedi\)@plt>:/\1 \2/p')
	expect_eq "$seen" 2 "the number of stubs"
}

mold_stub()
{
	[ "$HOSTTYPE" = x86_64 ] || skip "needs x86-64"
	cat >stub.s <<-'EOF'
		.section .plt.mold, "ax"
		.fill 32, 1, 0xcc
		stub: endbr64
		mov $0, %r11d
		jmp *getppid@GOTPCREL(%rip)
	EOF
	gcc -shared -nostdlib -Wl,-z,noexecstack -o lib.so stub.s
	cp "$programs/known" program
	stub_is_at ./lib.so getppid "0x$(nm lib.so | awk '$3 == "stub" { print $1 }')"
}

# arm64_stubs SIZE LINKER_OPTION...: they follow 32 bytes of header, in order of use.
arm64_stubs()
{
	local plt

	need clang ld.lld
	echo 'bl one; bl two' | clang --target=aarch64-linux-gnu -c -x assembler -o calls.o -
	ld.lld -shared -o lib.so calls.o "${@:2}" 2>/dev/null
	cp "$programs/known" program
	plt=0x$(readelf -SW lib.so | sed -n 's/.* \.plt *PROGBITS *\([0-9a-f]*\).*/\1/p')
	stub_is_at ./lib.so one $((plt + 32))
	stub_is_at ./lib.so two $((plt + 32 + $1))
}

bare_digits()
{
	printf '%s\n' '.globl main' 'main: ret' '.fill 0x4000, 4, 0' >wide.s
	gcc -pie -Wl,-z,noexecstack -o program wide.s
	refuses "write 0x8000 if it is from objdump, or else 0x1f40" --start 8000
}

check "a line's copies" copies_are_refused g++ -O1
check "a line's copies, with split DWARF" copies_are_refused g++ -O1 -gsplit-dwarf
check "a line's copies, optimized at link time" copies_are_refused g++ -O1 -flto
check "a line's copies, by Clang" copies_are_refused clang++ -O1
check "a line's copies, with no .dwo file" no_dwo_file
check "a line with a cold part" cold_part
check "lines with no statement marked" unmarked_lines
check "a line in a header of two units" line_in_a_header
check "C++ names" cxx_names
check "stubs agree with objdump" stubs
check "stubs agree with objdump, with lld" stubs -fuse-ld=lld
check "a stub as mold writes it" mold_stub
check "arm64's stubs" arm64_stubs 16
check "arm64's stubs, with BTI and signed pointers" arm64_stubs 24 -z force-bti -z pac-plt
check "digits that could be hexadecimal" bare_digits
run_checks
