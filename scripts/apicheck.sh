#!/usr/bin/env bash
# Usage: apicheck.sh APIDIFF [BASE]
#
# Fails if the working tree has broken the Go API of the commit BASE, or lacks a line that a
# list in internal/compat/testdata had then. BASE is by default the latest release. Before the
# first one it is HEAD, which checks only what is not committed yet.
set -euo pipefail
apidiff=$(realpath "${1:?the apidiff program}")
cd "$(dirname "$0")/.."

base=${2:-$(git describe --tags --abbrev=0 --match 'v[0-9]*' --exclude '*-*' 2>/dev/null || true)}
if [ -z "$base" ] && git diff --quiet HEAD; then
	echo "apicheck: there is no release tag and no uncommitted change, so nothing to compare; fetch the tags, or give BASE=COMMIT" >&2
	exit 2
fi
base=${base:-HEAD}
if ! commit=$(git rev-parse --quiet --verify --end-of-options "$base^{commit}"); then
	printf 'apicheck: %q is not a commit; in a shallow clone, fetch it first\n' "$base" >&2
	exit 2
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/base"
git archive "$commit" | tar -x -C "$scratch/base"

# Prints the packages that another module can import.
public_packages() {
	go list -f '{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}' ./... | grep -Ev '/internal(/|$)'
}

broken_api() {
	local before now package
	before=$(cd "$scratch/base" && public_packages)
	now=$(public_packages)
	for package in $before; do
		if ! grep -Fqx "$package" <<<"$now"; then
			echo "$package: removed"
			continue
		fi
		(cd "$scratch/base" && "$apidiff" -w "$scratch/api" "$package")
		# Any struct may gain a slice or a map: the packages' comments say not to compare them.
		"$apidiff" -incompatible "$scratch/api" "$package" | sed -e '/: old is comparable, new is not$/d' -e "s|^- |$package.|"
	done
}

lost_names() {
	local old list
	shopt -s nullglob
	for old in "$scratch"/base/internal/compat/testdata/*.txt; do
		list=${old#"$scratch/base/"}
		comm -23 <(sort "$old") <([ ! -f "$list" ] || tr -d '\r' <"$list" | sort) | sed "s|^|$list: removed: |"
	done
}

broken_api >"$scratch/findings"
lost_names >>"$scratch/findings"
if [ -s "$scratch/findings" ]; then
	cat "$scratch/findings"
	echo "apicheck: released names are kept for ever, and these changes break what $base had" >&2
	exit 1
fi
echo "apicheck: the Go API and the lists of names keep all that $base had"
