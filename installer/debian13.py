"""Wine 10 and a git for Windows, made from Debian 13's packages without installing any. Only for tests.

The Windows build of Claude Code needs a later Wine than Debian 12 has.
"""

import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from installer import toolchain

PACKAGES = "bubblewrap debian-archive-keyring libz-mingw-w64-dev make xz-utils"
WINE = toolchain.TOOLS / "wine10" / "usr"
"""It takes the place of `/usr` for Wine's programs, which need the C library that they were built for."""
GIT = toolchain.TOOLS / "windows-git" / "git.exe"

_SOURCE = (
    "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main"
)
_GIT_SETTINGS = """uname_S=MINGW uname_O=Msys uname_R=3.0 uname_M=x86_64 MSYSTEM=MINGW64
    CC=x86_64-w64-mingw32-gcc AR=x86_64-w64-mingw32-ar NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_OPENSSL=1
    NO_ICONV=1 NO_PERL=1 NO_TCLTK=1 USE_LIBPCRE= USE_NED_ALLOCATOR= FSMONITOR_DAEMON_BACKEND=
    FSMONITOR_OS_SETTINGS="""

# Nearly all of the time would go into reading Windows' headers again for each file.
_PRECOMPILED_HEADER = """
git-compat-util.h.gch: ; $(CC) $(ALL_CFLAGS) -x c-header git-compat-util.h -o $@
builtin/%.o: EXTRA_CPPFLAGS += -include git-compat-util.h
"""


def is_usable() -> bool:
    """Tell whether this system has the keys that Debian 13's packages are signed with."""
    try:
        return platform.machine() == "x86_64" and platform.freedesktop_os_release()["ID"] == "debian"
    except OSError:
        return False


@contextmanager
def _downloaded(kind: str, *request: str) -> Iterator[Path]:
    """Run apt with a state of its own, in which nothing is installed, and give the folder of what it got."""
    toolchain.TOOLS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=toolchain.TOOLS) as name:
        folder = Path(name)
        for empty in ("lists/partial", "archives/partial", "parts"):
            (folder / empty).mkdir(parents=True)
        (folder / "sources.list").write_text(f"{kind} {_SOURCE}\n", encoding="utf-8")
        (folder / "status").touch()
        options = {
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": folder / "parts",
            "Dir::State::Lists": folder / "lists",
            "Dir::State::status": folder / "status",
            "Dir::Cache": folder,
            "APT::Sandbox::User": "root",
            "Debug::NoLocking": 1,
        }
        apt = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in options.items())]
        toolchain.run(*apt, "update", cwd=folder)
        toolchain.run(*apt, "--download-only", *request, cwd=folder / "archives")
        yield folder / "archives"


def install_wine() -> None:
    if WINE.exists():
        return
    wanted = ("wine64", "libc-bin", "fonts-dejavu-core")
    with _downloaded("deb", "install", "--yes", "--no-install-recommends", *wanted) as folder:
        for package in folder.glob("*.deb"):
            toolchain.run("dpkg-deb", "--extract", package, folder)
        # The package's own script does this: Wine takes zlib for one of its DLLs by a mark in the header.
        zlib = bytearray((folder / "usr/x86_64-w64-mingw32/lib/zlib1.dll").read_bytes())
        zlib[64:96] = b"Wine builtin DLL".ljust(32, b"\0")
        (folder / "usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll").write_bytes(zlib)
        WINE.parent.mkdir(exist_ok=True)
        (folder / "usr").rename(WINE)


def install_git() -> None:
    if GIT.exists():
        return
    print("Compiling git for Windows…", flush=True)
    with _downloaded("deb-src", "source", "git") as folder:
        (archive,) = folder.glob("git_*.orig.tar.xz")
        toolchain.run("tar", "--extract", "--strip-components=1", "--file", archive, cwd=folder)
        spaced = ["RC=x86_64-w64-mingw32-windres -O coff", "CFLAGS=-O0 -w -pipe", "LDFLAGS=-static -s"]
        (folder / "config.mak").write_text(_PRECOMPILED_HEADER, encoding="utf-8")
        make = ["make", "--silent", f"--jobs={os.cpu_count()}", *_GIT_SETTINGS.split(), *spaced]
        for target in ("git-compat-util.h.gch", "git.exe"):
            toolchain.run(*make, target, cwd=folder)
        GIT.parent.mkdir(exist_ok=True)
        shutil.move(folder / "git.exe", GIT)
