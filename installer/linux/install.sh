#!/bin/sh
# Adds this folder's Deputize to the application menu and to ~/.local/bin. Run it again after an upgrade.
set -e
here=$(dirname "$(readlink -f "$0")")
"$here/deputize" _setup pause || [ $? = 10 ]
"$here/deputize" _setup install --path "$@"
echo "Start Deputize from your application menu. If its tray was open, it has been closed."
