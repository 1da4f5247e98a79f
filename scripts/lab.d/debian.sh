# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Fetch and unpack Debian packages with a private apt state. Nothing is
# installed and no maintainer script runs, so this needs no privilege and works
# for a foreign architecture.

mirror()
{
	local uri=${PMK_LAB_MIRROR-}

	# shellcheck disable=SC2016 # apt expands it
	[ "$uri" ] || uri=$(apt-get indextargets --format '$(REPO_URI)' \
		'Label: Debian' 'Identifier: Packages' | sed -n 1p)
	[ "$uri" ] || die "apt knows no Debian mirror:" \
		"run 'sudo apt-get update', or set PMK_LAB_MIRROR to one."
	echo "$uri"
}

# apt_configure DIR SUITE ARCH FOREIGN_ARCH
apt_configure()
{
	local dir=$1 suite=$2 keys=/usr/share/keyrings/debian-archive-keyring.gpg uri

	uri=$(mirror)
	mkdir -p "$dir"/{lists/partial,empty} "$cache/debs/partial"
	: >"$dir/status"
	{
		echo "deb [signed-by=$keys] $uri $suite main"
		if [ "$suite" = trixie ]; then
			echo "deb [signed-by=$keys] $uri $suite-backports main"
			echo "deb-src [signed-by=$keys] $uri $suite-backports main"
		fi
	} >"$dir/sources.list"
	cat >"$dir/apt.conf" <<-EOF
		APT::Architecture "$3";
		APT::Architectures { "$3"; "$4"; };
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Debug::NoLocking "true";
		Dir::Cache "$dir";
		Dir::Cache::Archives "$cache/debs";
		Dir::Etc::Parts "$dir/empty";
		Dir::Etc::Preferences "/dev/null";
		Dir::Etc::PreferencesParts "$dir/empty";
		Dir::Etc::SourceList "$dir/sources.list";
		Dir::Etc::SourceParts "$dir/empty";
		Dir::State "$dir";
		Dir::State::Status "$dir/status";
		$(apt-config dump Acquire::http Acquire::https)
	EOF
}

# apt_select SUITE ARCH [FOREIGN_ARCH]: aim the apt commands of this subshell.
apt_select()
{
	local dir=$cache/apt/$1-$2-${3:-$2}

	mkdir -p "$dir"
	(
		flock 9
		# A mirror drops old versions, so an old index is of no use.
		[ "$(find "$dir" -maxdepth 1 -name updated -mmin -360)" ] && exit
		unset APT_CONFIG
		apt_configure "$dir" "$1" "$2" "${3:-$2}"
		APT_CONFIG=$dir/apt.conf apt-get -qq --error-on=any update
		touch "$dir/updated"
	) 9>"$dir/lock"
	export APT_CONFIG=$dir/apt.conf
}

# unpack_closure DIR APT_ARG...: unpack packages and all that they depend on.
unpack_closure()
{
	local dir=$1 debs

	shift
	debs=$(apt-get -qq -o Dir::Cache::Archives="$dir" --print-uris install "$@" |
		cut -d' ' -f2)
	flock "$cache/debs/lock" apt-get -q -y --download-only install "$@" |
		sed -un '/^Need to get\|^Fetched/s/^/lab:   /p'
	say "  unpacking $(wc -l <<<"$debs") packages"
	mkdir -p "$dir"/usr/{bin,sbin,lib,lib64}
	ln -sf usr/{bin,sbin,lib,lib64} "$dir"
	# shellcheck disable=SC2016 # the inner shell expands it
	(cd "$cache/debs" && xargs -P "$(nproc)" -n 1 bash -o pipefail -c \
		'dpkg-deb --fsys-tarfile "$1" | tar -xC "$0" --keep-directory-symlink \
			--no-same-owner --exclude=./usr/share/{doc,info,locale,man}' \
		"$dir" <<<"$debs")
}

# unpack_only DIR PACKAGE...: unpack just these packages.
unpack_only()
{
	local dir=$1 deb

	shift
	mkdir -p "$dir/debs"
	(cd "$dir/debs" && apt-get -qq download "$@")
	for deb in "$dir"/debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -xC "$dir" --keep-directory-symlink --no-same-owner
	done
	rm -r "$dir/debs"
}

# dependencies PACKAGE[/SUITE] REGEX: print its direct dependencies that match.
dependencies()
{
	apt-cache depends --important "$1" | grep -oP "Depends: <?\K($2)[^ >:]*"
}
