# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154,SC2034
#
# The lab's cache: shared by all checkouts, and safe to interrupt.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pmk
host_arch=$(dpkg --print-architecture)

say()
{
	echo "lab: $*" >&2
}

die()
{
	say "$@"
	exit 125
}

# Print a short digest of standard input.
digest()
{
	sha256sum | cut -c1-12
}

# packages LIST...: print the names in scripts/packages/LIST. A name with
# " [ARCH]" after it is for that architecture alone.
packages()
{
	(cd "$top/scripts/packages" &&
		sed -e 's/#.*//' -e "s/ \[${arch:-$host_arch}]//" -e '/\[\|^\s*$/d' "$@")
}

# provide PATH MAKER [ARG...]: unless PATH exists, have "MAKER DIR ARG..." fill
# a scratch directory, then rename that to PATH. So PATH is whole or absent.
provide()
{
	local path=$1 maker=$2

	shift 2
	[ -e "$path" ] && return
	mkdir -p "${path%/*}"
	(
		flock -n 9 || {
			say "waiting for another process to prepare ${path##*/}"
			flock 9
		}
		[ -e "$path" ] && exit
		rm -rf "$path.part"
		mkdir "$path.part"
		"$maker" "$path.part" "$@" >&2 </dev/null
		mv "$path.part" "$path"
	) 9>"$path.lock"
}
