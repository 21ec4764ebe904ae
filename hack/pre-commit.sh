#!/usr/bin/env sh
# Builds the CLI alone, once, inside pre-commit's copy of this repository, and runs it.
# On Windows, pre-commit runs this with the sh that comes with Git.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
program=$root/bin/pre-commit/vmcp-guard$(go env GOEXE)
if [ ! -x "$program" ]; then
	# Git's variables are those of the repository that is being committed to.
	CGO_ENABLED=0 GOWORK=off go build -C "$root" -buildvcs=false -trimpath -o "$program" ./cmd/vmcp-guard
fi
exec "$program" "$@"
