#!/bin/sh
# Stops the service, detaches every host and removes the token. --purge also removes settings and task history.
set -e
here=$(dirname "$(readlink -f "$0")")
"$here/deputize" _setup uninstall "$@"
echo "Now delete $here."
