#!/usr/bin/env bash
# Usage: install-lint.sh VERSION FILE
#
# Installs golangci-lint as FILE: conda-forge's build where micromamba can
# supply it, since that takes seconds, and otherwise a build from source.
set -euo pipefail

version=${1:?version} file=${2:?file}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The linter cannot load code for a later Go than the one it was built with.
suits_our_go() {
	local theirs ours
	theirs=$("$1" version | sed -E 's/.*built with go1\.([0-9]+).*/\1/')
	ours=$(go env GOVERSION | sed -E 's/.*go1\.([0-9]+).*/\1/')
	[ "$theirs" -ge "$ours" ]
}

built=$scratch/conda/bin/golangci-lint
if ! { command -v micromamba >/dev/null &&
	micromamba create --yes --quiet --prefix "$scratch/conda" --channel conda-forge "golangci-lint=$version" &&
	suits_our_go "$built"; }; then
	GOBIN=$scratch go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	built=$scratch/golangci-lint
fi
mkdir -p "$(dirname "$file")"
install "$built" "$file"
