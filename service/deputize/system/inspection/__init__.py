"""What psutil does not tell about another process, with one module for each system.

Each has `rows`, `stdio`, `is_closed` and `memory`. Any of them may raise `OSError` or `psutil.Error`.
"""

import sys

if sys.platform == "win32":
    from deputize.system.inspection import windows as native
elif sys.platform == "darwin":
    from deputize.system.inspection import macos as native
else:
    from deputize.system.inspection import linux as native

__all__ = ["native"]
