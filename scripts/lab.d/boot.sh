# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Boot a guest, give it a job, and judge how that went.

# What the kernel says when it is hurt but goes on.
complaints='WARNING:|BUG:|Oops|Kernel panic|Call [Tt]race:|unchecked MSR access|NMI received for unknown'

kernel_arguments()
{
	local args=(
		"console=$console" loglevel=5 panic=-1 panic_on_warn=1 oops=panic
		# For speed: emulation has no speculation, and flushes its TLB for PTI.
		mitigations=off nokaslr cryptomgr.notests init_on_alloc=0 audit=0
		# A busy host is no reason to throttle perf.
		sysctl.kernel.perf_cpu_time_max_percent=0
	)

	if [ "$arch" = amd64 ]; then
		args+=(tsc=reliable "tsc_early_khz=$tsc_khz" no_timer_check)
	fi
	echo "${args[*]} ${machine_kernel_args[*]} $append"
}

need_tsc_khz()
{
	local file

	file=$cache/tsc-khz/$(</proc/sys/kernel/random/boot_id)
	provide "$file" measure_tsc
	tsc_khz=$(<"$file/value")
}

measure_tsc()
{
	in_build_root -- "$programs/tsc-khz" >"$1/value"
}

# The orders that tools/lab/guest/init.c reads.
write_orders()
{
	local module=$top/$module_build/kmod/pmk.ko directory=$top

	case $PWD in "$top"/*) directory=$PWD ;; esac
	printf '%s\0' K "R$top" "${shares[@]/#/W}" "D$directory" \
		"EPATH=$top/$guest_build:/usr/local/bin:/usr/bin:/usr/sbin" \
		EHOME=/root EUSER=root ELANG=C.UTF-8 "ETERM=${TERM:-dumb}" \
		"EPMK_BUILD=$top/$guest_build" "EPMK_MODULE=$module" \
		"EPMK_LAB_MACHINE=$machine" "EPMK_LAB_KERNEL=$kernel" "EPMK_LAB_SET=${settings[*]}" \
		"${environment[@]/#/E}" "${@/#/A}"
	if [ "$load_module" ] && [ -f "$module" ]; then
		printf '%s\0' "M$module"
	fi
	if [ "$interactive" ]; then
		printf '%s\0' "T/dev/$console"
	elif [ "$one_stream" ]; then
		printf '%s\0' O
	fi
}

# QEMU's sandbox has the two trees that the guest mounts, under /export.
run_qemu()
{
	local exports=() share serial=file:$job/console plugin

	exports+=(--ro-bind "$top" "/export/ro/host$top" --bind "$job" /export/rw/job)
	exports+=(--ro-bind "$kernel_dir/lib/modules" /export/ro/modules)
	for share in "${shares[@]}"; do
		exports+=(--bind "$share" "/export/rw/host$share")
	done
	[ "$interactive" ] && serial=stdio,signal=off,logfile=$job/console
	plugin=$(IFS=, && echo "$programs/model.so,machine=$machine,tsc_khz=$tsc_khz${settings[*]:+,${settings[*]}}")

	in_build_root "${exports[@]}" -- timeout --foreground -k 5 "$timeout" "$qemu" \
		-nodefaults -no-user-config -display none -no-reboot \
		-accel tcg,thread=multi -machine "$board" -cpu "$cpu" -smp "$cpus" -m "$memory" \
		-chardev "${serial/#file:/file,path=},id=console" -serial chardev:console \
		-plugin "$plugin" -kernel "$kernel_dir/image" -initrd "$initramfs/cpio" \
		-append "$(kernel_arguments)" \
		-drive "file=$guest_root/root.img,format=raw,if=none,id=root,readonly=on" \
		-device virtio-blk-pci,drive=root \
		-fsdev local,id=ro,path=/export/ro,security_model=none,multidevs=remap,readonly=on \
		-device virtio-9p-pci,fsdev=ro,mount_tag=ro \
		-fsdev local,id=rw,path=/export/rw,security_model=none,multidevs=remap \
		-device virtio-9p-pci,fsdev=rw,mount_tag=rw \
		"${machine_qemu_args[@]}"
}

fail_with_log()
{
	tr -d '\r' <"$job/console" | sed -n '1,200p' >&2
	die "$@"
}

# judge QEMU_STATUS: exit with the job's status, if the guest came to no harm.
judge()
{
	case $1 in
	0) ;;
	124 | 137) fail_with_log "the guest was still running after $timeout s: see --timeout." ;;
	*) fail_with_log "QEMU failed with status $1." ;;
	esac
	if grep -qaE "$complaints" "$job/console"; then
		fail_with_log "the guest's kernel complained: its log is above."
	fi
	[ -s "$job/status" ] || fail_with_log "the guest stopped before the command ended."
	exit "$(<"$job/status")"
}

# boot COMMAND...
boot()
{
	local status=0 pid

	need_tsc_khz
	job=$(mktemp -d -t pmk-lab.XXXXXX)
	trap 'rm -rf "$job"' EXIT
	touch "$job"/{stdout,stderr,status,console}
	one_stream=
	[ /dev/stdout -ef /dev/stderr ] && one_stream=1
	write_orders "$@" >"$job/orders"

	if [ "$interactive" ]; then
		run_qemu || status=$?
	else
		run_qemu </dev/null >&2 &
		pid=$!
		tail -c +1 -s 0.05 -f --pid=$pid "$job/stdout" &
		tail -c +1 -s 0.05 -f --pid=$pid "$job/stderr" >&2 &
		wait $pid || status=$?
		wait
	fi
	judge $status
}
