#!/usr/bin/env bash
# Usage: [VERSION=v1.2.3] dist.sh FOLDER OS/ARCH...
#
# Builds a static binary for each platform into FOLDER, and lists their checksums in
# SHA256SUMS. Without VERSION, the binaries have the version that Go finds in git.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=${1:?folder}
shift
: "${1:?platform}"
mkdir -p "$folder"
rm -f "$folder"/signalbox-* "$folder/SHA256SUMS"

for platform; do
	os=${platform%/*} arch=${platform#*/}
	file=$folder/signalbox-$os-$arch
	if [ "$os" = windows ]; then file+=.exe; fi
	echo "$file"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -o "$file" \
		-ldflags "-s -w -X $(go list -m)/internal/version.override=${VERSION:-}" ./cmd/signalbox
done

cd "$folder"
if command -v sha256sum >/dev/null; then
	sha256sum signalbox-* >SHA256SUMS
else
	shasum -a 256 signalbox-* >SHA256SUMS # macOS
fi
