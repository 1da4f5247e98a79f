# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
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
	qemu=qemu-system-x86_64
	qemu_packages=(qemu-system-x86 seabios)
	console=ttyS0
	board=${board:-q35,smm=off,sata=off,smbus=off,i8042=off,usb=off,vmport=off}
	cpu+=,check=off
}

describe_arm64()
{
	triplet=aarch64-linux-gnu
	kernel_arch=arm64
	model=arm
	qemu=qemu-system-aarch64
	qemu_packages=(qemu-system-arm)
	console=ttyAMA0
	board=${board:-virt,gic-version=3}
}
