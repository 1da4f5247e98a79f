# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# "--kernel debug": a small kernel with every check on, from Debian's source.

make_linux()
{
	in_build_root -- make -s -C "$1" -j"$(nproc)" ARCH="$kernel_arch" CROSS_COMPILE="$cross" \
		KBUILD_BUILD_USER=pmk KBUILD_BUILD_HOST=lab "${@:2}"
}

make_debug_kernel()
{
	local dir=$1 tree=$1/source kept

	say "building the debug kernel for $arch (once; about ten minutes of CPU time)"
	unpack_linux_source "$tree"
	make_linux "$tree" KCONFIG_ALLCONFIG="$top/tools/lab/debug.config" allnoconfig
	make_linux "$tree"
	make_linux "$tree" INSTALL_MOD_PATH="$dir" modules_install
	if [ "$arch" = amd64 ]; then
		# The quicker PVH entry runs checked code before KASAN is ready.
		cp "$tree/arch/x86/boot/bzImage" "$dir/image"
	else
		cp "$tree/arch/arm64/boot/Image" "$dir/image"
	fi

	# What a module's build needs.
	mkdir -p "$dir"/build/{arch,tools}
	for kept in .config Makefile Module.symvers "arch/$kernel_arch" include scripts tools/objtool; do
		mv "$tree/$kept" "$dir/build/$kept"
	done
	rm -rf "$tree"
}

need_debug_kernel()
{
	kernel_dir=$cache/kernels/$arch-debug-$(digest <"$top/tools/lab/debug.config")
	provide "$kernel_dir" make_debug_kernel
}
