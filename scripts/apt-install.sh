#!/usr/bin/env bash
# Usage: apt-install.sh PACKAGE...
#
# Installs Debian packages. It never asks for a password: without apt, or
# without the right to use it, it fails.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
	echo "cannot install $*: this system has no apt-get" >&2
	exit 1
fi
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
if [ "$(id -u)" -ne 0 ]; then
	if ! sudo -n true 2>/dev/null; then
		echo "cannot install $*: that needs root" >&2
		exit 1
	fi
	apt=(sudo -n "${apt[@]}")
fi
echo "installing $*" >&2
# One broken source fails the update, though the others may have all that we need.
"${apt[@]}" update || true
"${apt[@]}" install --yes --no-install-recommends "$@" >/dev/null
