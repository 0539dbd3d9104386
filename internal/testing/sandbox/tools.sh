#!/usr/bin/env bash
# Installs a set of pinned tools from conda-forge into .tools/SET, unless they are there.
# Usage: tools.sh cluster|prometheus|promtool|helm|lint
set -euo pipefail

case "${1:-}" in
cluster) packages=(etcd=3.4.16 kubernetes-server=1.34.3 kubernetes-client=1.34.3 temporalio-cli=1.7.0 traefik=3.7.1 jq=1.8.2) ;;
prometheus) packages=(prometheus=2.34.0) ;;
promtool) packages=(promtool) ;;
helm) packages=(kubernetes-helm=4.2.0) ;;
lint) packages=(golangci-lint=2.12.2) ;;
*) echo "usage: $0 cluster|prometheus|promtool|helm|lint" >&2 && exit 2 ;;
esac

micromamba_release=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0
micromamba_linux_64=9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b

tools=${SLUICE_TOOLS:-$(cd "$(dirname "$0")/../../.." && pwd)/.tools}
prefix=$tools/$1

installed() { [ "$(cat "$prefix/.packages" 2>/dev/null)" = "${packages[*]}" ]; }

download() {
	if command -v curl >/dev/null; then
		curl --fail --silent --location --connect-timeout 10 --max-time 300 --output "$2" "$1"
	else
		wget --quiet --tries 1 --timeout 10 --output-document "$2" "$1"
	fi
}

fetch_micromamba() {
	local part=$tools/micromamba.part want
	case "$(uname -sm)" in
	"Linux x86_64")
		want=$micromamba_linux_64
		download "$micromamba_release/micromamba-linux-64" "$part" || return
		;;
	"Linux aarch64")
		download "$micromamba_release/micromamba-linux-aarch64.sha256" "$part" || return
		want=$(cut -c1-64 "$part")
		download "$micromamba_release/micromamba-linux-aarch64" "$part" || return
		;;
	*) return 1 ;;
	esac
	[ "$(sha256sum "$part" | cut -c1-64)" = "$want" ] && chmod +x "$part" && mv "$part" "$tools/micromamba"
}

# conda-forge's Prometheus lacks promtool. Take the machine's, or else unpack the distribution's, which needs no root.
fetch_promtool() {
	local apt=(apt-get -qq -o "Dir::State::Lists=$prefix/apt" -o "Dir::Cache=$prefix/apt" -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
	mkdir -p "$prefix/bin" "$prefix/apt/partial" && cd "$prefix" || return
	if command -v promtool >/dev/null; then
		ln -s "$(command -v promtool)" bin/promtool
	else
		# Older releases have it in Prometheus' package.
		"${apt[@]}" update && { "${apt[@]}" download promtool 2>/dev/null || "${apt[@]}" download prometheus; } &&
			dpkg-deb -x ./*.deb unpacked && mv unpacked/usr/bin/promtool bin && rm -rf apt unpacked ./*.deb
	fi
}

installed && exit
mkdir -p "$tools"
if command -v flock >/dev/null; then
	exec 9>"$tools/.lock"
	flock 9
	installed && exit
fi

if [ "$1" = promtool ]; then
	rm -rf "$prefix"
	(fetch_promtool) >&2 || { echo "error: could not get promtool from apt; put it on PATH, and run this again" >&2 && exit 1; }
	echo "${packages[*]}" >"$prefix/.packages" && exit
fi

installer=$(command -v micromamba || command -v mamba || command -v conda || echo "$tools/micromamba")
if [ ! -x "$installer" ] && ! fetch_micromamba 2>/dev/null; then
	rm -f "$tools/micromamba.part"
	echo "error: could not download and verify micromamba; install micromamba, mamba or conda, and run this again" >&2
	exit 1
fi

echo "Installing ${packages[*]} into $prefix" >&2
rm -rf "$prefix"
MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$tools/mamba} CONDA_NOTIFY_OUTDATED_CONDA=false CONDA_REGISTER_ENVS=false MAMBA_REGISTER_ENVS=false \
	"$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2
echo "${packages[*]}" >"$prefix/.packages"
