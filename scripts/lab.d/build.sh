# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# What the lab builds: its own programs in the cache, and pmk in build/lab.

make_programs()
{
	in_build_root -- make -s -j"$(nproc)" -C "$top/tools/lab" O="$1" MODEL="$model" \
		CROSS_COMPILE="$cross"
}

# The model and the guest's init, shared by all checkouts with the same source.
need_programs()
{
	local hash

	hash=$(cd "$top/tools/lab" && {
		echo "$build_root"
		find Makefile ./*.[ch] core guest "$model" -type f \( -name '*.[ch]' -o -name Makefile \) |
			sort | xargs cat
	} | digest)
	programs=$cache/programs/$arch-$hash
	provide "$programs" make_programs
}

# Number the modules in the order of loading. Checking their BTF and signatures
# is most of what loading would cost, and objcopy drops both.
copy_boot_modules()
{
	local dir=$1 release file number=100

	shift
	release=$(ls "$kernel_dir/lib/modules")
	in_build_root -- modprobe -d "$kernel_dir" -S "$release" -a --show-depends "$@" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >"$dir/list"
	while read -r file; do
		number=$((number + 1))
		xz -dcf "$file" >"$dir/$number.ko"
		in_build_root -- "${cross}objcopy" -R .BTF "$dir/$number.ko"
	done <"$dir/list"
}

make_initramfs()
{
	local dir=$1 tree=$1/tree name

	shift
	cp -r "$programs/guest" "$tree"
	mkdir "$tree"/{modules,root}
	copy_boot_modules "$tree/modules" "$@"
	for name in bin sbin lib lib64; do
		ln -s usr/$name "$tree"
	done
	chmod -R a+rX "$tree"
	(cd "$tree" && find . | in_build_root -- cpio --quiet -o -H newc -R 0:0 >"$dir/cpio")
	rm -r "$tree"
}

need_initramfs()
{
	local modules=(virtio_pci virtio_blk erofs 9pnet_virtio 9p "${machine_modules[@]}") hash

	hash=$({
		cat "$programs"/guest/{init,tools/*}
		stat -c '%n %Y' "$kernel_dir/image"
		echo "${modules[*]}"
	} | digest)
	initramfs=$cache/initramfs/$arch-$kernel-$hash
	provide "$initramfs" make_initramfs "${modules[@]}"
}

# Run a command in the build root, set up to compile for the guest's kernel.
in_kernel_build_root()
{
	in_build_root --setenv KDIR "$kernel_dir/build" --setenv ARCH "$kernel_arch" \
		--setenv CROSS_COMPILE "$cross" -- "$@"
}

# make_in_checkout PATH OUTPUT MAKE_ARG...: with the checkout seen at PATH. Quiet
# unless it fails, and one build at a time in each output directory.
make_in_checkout()
{
	local path=$1 output=$2 log=$top/$2/make.log

	shift 2
	mkdir -p "$top/$output"
	(
		flock 9
		in_build_root --bind "$top" "$path" -- \
			make -C "$path" -k --no-print-directory -j"$(nproc)" O="$output" \
			${cross:+CROSS_COMPILE="$cross"} "$@" >"$log" 2>&1 </dev/null && exit
		grep -v "^  [A-Z][A-Z]* " "$log" >&2
		exit 1
	) 9>"$top/$output/lock"
}

build_checkout()
{
	local kselftest failed=

	guest_build=build/lab/$arch
	module_build=build/lab/$arch-$kernel
	[ "$build" ] || return 0
	kselftest=$(print_path kselftest)
	make_in_checkout "$top" "$guest_build" KSELFTEST="$kselftest" guest || failed=1
	# Kbuild's paths are absolute: ccache needs them alike in all checkouts.
	make_in_checkout /pmk "$module_build" KDIR="$kernel_dir/build" ARCH="$kernel_arch" module ||
		failed=1
	[ -z "$failed" ] || die "the build failed; --no-build boots with the part that was built."
}
