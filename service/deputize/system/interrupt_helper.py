"""`deputize _interrupt PID…`: Ctrl+C on Windows, where nothing else asks a console program to stop.

It reaches a whole console, so it is sent only to consoles that hold none but the given processes.
"""

import ctypes
import os
import sys


def main() -> None:
    if sys.platform == "win32":
        from contextlib import suppress

        import pywintypes
        import win32console

        chosen = set(map(int, sys.argv[2:]))
        waiting = set(chosen)
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)  # This process is on the console too.
        while waiting:
            with suppress(pywintypes.error):
                win32console.FreeConsole()
            with suppress(pywintypes.error):
                win32console.AttachConsole(waiting.pop())
                sharing = set(win32console.GetConsoleProcessList()) - {os.getpid()}
                waiting -= sharing
                if sharing <= chosen:
                    win32console.GenerateConsoleCtrlEvent(0, 0)  # Ctrl+C, to all of it.
