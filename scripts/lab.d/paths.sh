# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# "scripts/lab path NAME": files that other scripts need from the cache.

# checkpatch and the kselftest framework, which need no other part of the lab.
make_linux_scripts()
{
	say "fetching checkpatch and the kselftest framework from Linux's source (once)"
	unpack_linux_source "$1" COPYING LICENSES \
		scripts/{checkpatch.pl,const_structs.checkpatch,spelling.txt} \
		tools/testing/selftests/{kselftest,kselftest.h,kselftest_harness.h,run_kselftest.sh}
}

print_path()
{
	local linux=$cache/linux-scripts

	case $1 in
	checkpatch | checkpatch.pl | kselftest | kselftest.h | kselftest_harness.h | run_kselftest.sh)
		provide "$linux" make_linux_scripts
		;;&
	checkpatch | checkpatch.pl) echo "$linux/scripts/checkpatch.pl" ;;
	kselftest) echo "$linux/tools/testing/selftests" ;;
	kselftest.h | kselftest_harness.h | run_kselftest.sh)
		echo "$linux/tools/testing/selftests/$1"
		;;
	build-root)
		need_toolchain
		echo "$build_root"
		;;
	kdir)
		need_toolchain
		need_kernel
		echo "$kernel_dir/build"
		;;
	cache) echo "$cache" ;;
	*)
		die "the cache has no '$1': choose from checkpatch.pl, kselftest, kselftest.h," \
			"kselftest_harness.h, run_kselftest.sh, build-root, kdir and cache."
		;;
	esac
}
