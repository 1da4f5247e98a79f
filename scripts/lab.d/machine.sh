# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154,SC2034
#
# A machine is a file tools/lab/machines/NAME.sh. It sets "arch" and "cpu", and
# may change whatever load_machine() sets before reading it. If it defines
# machine_prepare(), that runs before QEMU starts, with the build root and the
# kernel in place: there it can make a device tree and add to machine_qemu_args.

list_machines()
{
	basename -s .sh "$top"/tools/lab/machines/*.sh
}

load_machine()
{
	local file=$top/tools/lab/machines/$machine.sh

	[ -f "$file" ] || die "there is no machine '$machine': choose from $(list_machines | xargs)."

	board=
	machine_qemu_args=()
	machine_kernel_args=()
	# Modules of the kernel to load at boot, with what they depend on.
	machine_modules=()
	unset -f machine_prepare
	# shellcheck source=/dev/null
	. "$file"
	"describe_$arch"
	cross=
	[ "$arch" = "$host_arch" ] || cross=$triplet-
}

describe_amd64()
{
	triplet=x86_64-linux-gnu
	kernel_arch=x86
	model=x86
	qemu="qemu-system-x86_64"
	qemu_packages=(qemu-system-x86 seabios)
	console=ttyS0
	board=${board:-q35,smm=off,sata=off,smbus=off,i8042=off,usb=off,vmport=off,hpet=off}
	cpu+=,check=off
}

describe_arm64()
{
	triplet=aarch64-linux-gnu
	kernel_arch=arm64
	model=arm
	qemu="qemu-system-aarch64"
	qemu_packages=(qemu-system-arm)
	console=ttyAMA0
	board=${board:-virt,gic-version=3,dtb-randomness=off}
}

make_device_tree()
{
	local dir=$1

	in_build_root -- "$qemu" -nodefaults -display none -machine "$board,dumpdtb=$dir/base" \
		-cpu "$cpu" -smp "$cpus" -m "$memory" -serial null "${machine_qemu_args[@]}" 2>"$dir/log" ||
		fail_with_log "$dir/log" "QEMU gave no device tree."
	in_build_root -- dtc -q -I dtb -O dts -o "$dir/source" "$dir/base"
	echo "$2" >>"$dir/source"
	in_build_root -- dtc -q -I dts -O dtb -o "$dir/tree" "$dir/source"
}

# For machine_prepare(): add the source on standard input to QEMU's device tree.
extend_device_tree()
{
	local additions dir

	additions=$(cat)
	dir=$cache/device-trees/$(digest <<<"$build_root $board $cpu $cpus $memory
		${machine_qemu_args[*]} $additions")
	provide "$dir" make_device_tree "$additions"
	machine_qemu_args+=(-dtb "$dir/tree")
}
