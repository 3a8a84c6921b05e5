"""Builds a package into `dist/`, installing what that needs.

python installer/build.py            for this system
python installer/build.py windows    the Windows installer, on Linux, under Wine
"""

import sys
import tempfile
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from installer import packages, toolchain, wine

BUILD, DIST = toolchain.ROOT / "build", toolchain.ROOT / "dist"


def for_this_system() -> Path:
    toolchain.install_system_packages(f"{toolchain.QT_PACKAGES} binutils")
    wrap = {"win32": packages.windows_installer, "darwin": packages.disk_image}
    frozen = packages.freeze(toolchain.install_project(), BUILD / sys.platform)
    return wrap.get(sys.platform, packages.linux_archive)(frozen, DIST)


def for_windows() -> Path:
    wine.install()
    with tempfile.TemporaryDirectory() as folder, wine.fresh_machine(Path(folder)) as machine:
        frozen = packages.freeze_under_wine(machine, BUILD / "wine", packages.build_name())
    return packages.windows_installer(frozen, DIST)


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["windows"]):
        sys.exit(__doc__)
    package = for_windows() if sys.argv[1:] and not toolchain.WINDOWS else for_this_system()
    print(f"{package} ({package.stat().st_size / 1e6:.1f} MB)")
