# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Resume a guest, give it a job, and pass on its output and status.

order()
{
	printf '%s\0' "$@"
}

order_checkout()
{
	local module=$top/$module_build/kmod/pmk.ko directory=$top

	case $PWD in "$top"/*) directory=$PWD ;; esac
	order K "R$top" "D$directory" "EPATH=$top/$guest_build:$guest_path" \
		"EPMK_BUILD=$top/$guest_build" "EPMK_MODULE=$module"
	if [ "$load_module" ] && [ -f "$module" ]; then
		order "M$module"
	fi
}

# The orders that tools/lab/guest/init.c reads.
write_orders()
{
	local guest_path=/usr/local/bin:/usr/bin:/usr/sbin

	order "C$EPOCHSECONDS" "S$SRANDOM$SRANDOM" "EPATH=$guest_path" D/root \
		EHOME=/root EUSER=root ELANG=C.UTF-8 "ETERM=${TERM:-dumb}" \
		"EPMK_LAB_MACHINE=$machine" "EPMK_LAB_KERNEL=$kernel" "EPMK_LAB_SET=${settings[*]}"
	[ "$clean" ] || order_checkout
	order "${shares[@]/#/W}" "${environment[@]/#/E}" "${@/#/A}"
	if [ "$interactive" ]; then
		order "T/dev/$console"
	elif [ "$one_stream" ]; then
		order O
	fi
}

# Only the modules that matter here: "perf record" looks at each one, slowly.
export_modules()
{
	local path modules=$kernel_dir/lib/modules

	for path in "$modules"/*/modules.*.bin \
		"$modules"/*/kernel/{arch/x86/{events,kernel},drivers/{hwtracing,perf},fs/configfs}; do
		exports+=(--ro-bind-try "$path" "/export/ro/modules${path#"$modules"}")
	done
}

resume_guest()
{
	local share serial=file,path=$job/console exports=(
		--ro-bind "$top" "/export/ro/host$top"
		--bind "$job" /export/rw/job
	)

	export_modules
	for share in "${shares[@]}"; do
		exports+=(--bind "$share" "/export/rw/host$share")
	done
	[ "$interactive" ] && serial=stdio,signal=off,logfile=$job/console
	run_qemu -plugin "$plugin,resume=$snapshot$(IFS= && echo "${settings[*]/#/,}")" \
		-chardev "$serial,id=console" "${resuming[@]}" -incoming "file:$snapshot/machine"
}

# run_job COMMAND...: exits with its status.
run_job()
{
	local status=0 pid

	job=$(mktemp -d -t pmk-lab.XXXXXX)
	trap 'jobs -p | xargs -r kill 2>/dev/null || :; rm -rf "$job"' EXIT
	touch "$job"/{stdout,stderr,status,console}
	one_stream=
	[ /dev/stdout -ef /dev/stderr ] && one_stream=1
	write_orders "$@" >"$job/orders"

	if [ "$interactive" ]; then
		resume_guest || status=$?
	else
		resume_guest </dev/null >&2 &
		pid=$!
		tail -c +1 -s 0.05 -f --pid=$pid "$job/stdout" &
		tail -c +1 -s 0.05 -f --pid=$pid "$job/stderr" >&2 &
		wait $pid || status=$?
		wait
	fi
	check_guest $status "$job/console"
	[ -s "$job/status" ] || fail_with_log "$job/console" "the guest stopped before the command ended."
	exit "$(<"$job/status")"
}
