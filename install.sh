#!/usr/bin/env bash
# Installs xbatch, xrun and xctl. It needs no root, and from a release's tarball no Go.
#
#   ./install.sh [--prefix DIR] [--uninstall]
#
#   --prefix DIR  where to install (default ~/.local); compute nodes must see it too
#   --uninstall   remove the commands, but keep the site's policy and the guards of queued jobs
#   --stage DIR   only copy the files, to DIR in place of the prefix, as a package's build does
set -euo pipefail

fail() {
	echo "install.sh: error: $*" >&2
	exit 1
}

usage() { sed -n '2,8s/^# \?//p' "${BASH_SOURCE[0]}"; }

source_dir=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
prefix=${HOME:+$HOME/.local} stage='' uninstall=''
while (($#)); do
	case $1 in
	--prefix=* | --stage=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
	--prefix | --stage)
		[[ -n ${2-} ]] || fail "$1 needs a directory"
		if [[ $1 == --prefix ]]; then prefix=$2; else stage=$2; fi
		shift
		;;
	--uninstall) uninstall=yes ;;
	-h | --help) usage && exit ;;
	*) usage >&2 && fail "there is no option $1" ;;
	esac
	shift
done
[[ -n $prefix ]] || fail 'HOME is not set: give --prefix DIR'
# No shell expands the tilde in --prefix=~/dir.
prefix=$(realpath -ms "${prefix/#\~\//${HOME-}/}")
[[ $prefix != *[':{}'\\$'\n']* ]] || fail "$prefix cannot be on PATH or in a modulefile: choose a name without : { } or \\"
root=${stage:-$prefix}

commands=(xbatch xrun xctl)
shared=(man/man1/{xbatch,xrun,xctl}.1 man/man5/xbatch-policy.5 bash-completion/completions/xbatch zsh/site-functions/_xbatch xbatch/{alerts.yml,dashboard.json})

if [[ -n $uninstall ]]; then
	[[ -e $root/bin/xbatch ]] || fail "nothing is installed in $root: give its --prefix"
	rm -f "${commands[@]/#/$root/bin/}" "${shared[@]/#/$root/share/}" "$root"/share/bash-completion/completions/{xrun,xctl} "$root/share/modulefiles/xbatch"
	rm -rf "$root/libexec/xbatch/shims" "$root/share/doc/xbatch"
	cat <<-END
		Removed xbatch from $prefix. Kept:
		  $prefix/etc/xbatch             the site's policy
		  $prefix/libexec/xbatch/guards  the guards that queued and running jobs use
		  ~/.local/state/xbatch          each user's records of jobs
	END
	exit
fi

umask 022
{ mkdir -p "$root/bin" 2>/dev/null && [[ -w $root/bin ]]; } || fail "cannot write to $root: choose another --prefix"

binaries=$source_dir/bin
if [[ -f $source_dir/go.mod ]]; then
	type go make >/dev/null 2>&1 || fail 'building needs Go and make: install them, or use a release tarball'
	binaries=$source_dir/build/$(go env GOHOSTARCH)
	# Two installations may share one checkout.
	flock "$source_dir" make --silent -C "$source_dir" build
fi

# A file is renamed into place, so that no submission ever meets half of one.
put() { install -D -m "$1" "$2" "$3.new" && mv -f "$3.new" "$3"; }

put 755 "$binaries/xctl" "$root/bin/xctl"
# The guard comes before the commands that name it.
[[ -n $stage ]] || "$root/bin/xctl" unpack
for name in xbatch xrun; do put 755 "$binaries/$name" "$root/bin/$name"; done

shims=$root/libexec/xbatch/shims
mkdir -p "$shims"
touch "$shims/.xbatch-shims"
ln -sfn ../../../bin/xbatch "$shims/sbatch"
ln -sfn ../../../bin/xrun "$shims/srun"

for name in "${shared[@]}"; do put 644 "$source_dir/share/$name" "$root/share/$name"; done
for name in xrun xctl; do ln -sfn xbatch "$root/share/bash-completion/completions/$name"; done
for name in "$source_dir"/{docs/*.md,policy.d/*.toml,CHANGELOG.md,LICENSE}; do put 644 "$name" "$root/share/doc/xbatch/${name#"$source_dir"/}"; done
for name in "$source_dir"/examples/*.{sh,py}; do put 755 "$name" "$root/share/doc/xbatch/examples/${name##*/}"; done

modulefile=$(<"$source_dir/share/modulefiles/xbatch")
mkdir -p "$root/share/modulefiles"
printf '%s\n' "${modulefile%%@PREFIX@*}$prefix${modulefile#*@PREFIX@}" >"$root/share/modulefiles/xbatch"

[[ -z $stage ]] || exit 0
[[ -d $root/etc/xbatch/policy.d ]] || put 644 "$source_dir/share/xbatch/site.toml" "$root/etc/xbatch/policy.d/50-site.toml"
cat <<-END
	Installed xbatch, xrun and xctl in $prefix/bin.
	To make sbatch and srun use them:  module use $prefix/share/modulefiles; module load xbatch
	To check the cluster:              $prefix/bin/xctl doctor --run
END
