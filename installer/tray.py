"""The script of the frozen tray app. PyInstaller tells scripts apart by name, so it is no `__main__`."""

from deputize_desktop.launcher import main

main()
