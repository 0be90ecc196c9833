#!/usr/bin/env bash
# Usage: fuzz.sh TIME [PACKAGE...]
#
# Runs every fuzz target for TIME, one after another: go test takes only one.
set -euo pipefail
cd "$(dirname "$0")/.."

fuzztime=${1:?time}
shift
packages=$(go list "${@:-./...}")
count=0
for package in $packages; do
	listing=$(go test -list '^Fuzz' "$package")
	for target in $(grep '^Fuzz' <<<"$listing"); do
		echo "=== $package $target"
		# By default, shrinking each new input may take a minute of the time.
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$fuzztime" -fuzzminimizetime 100x "$package"
		count=$((count + 1))
	done
done
echo "fuzz targets run: $count"
[ "$count" -gt 0 ]
