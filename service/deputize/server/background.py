"""`deputize serve --background`: the service without the command line's libraries, which it would keep."""

import sys

from deputize.errors import DeputizeError
from deputize.server import service
from deputize.system.endpoint import ALREADY_RUNNING_EXIT_CODE
from deputize.system.home import Home


def main() -> None:
    try:
        service.serve(Home.locate(sys.argv[2] if sys.argv[1] == "--home" else None), lambda _: None)
    except service.AlreadyRunningError:
        sys.exit(ALREADY_RUNNING_EXIT_CODE)
    except (DeputizeError, OSError) as error:
        sys.stderr.buffer.write(str(error).encode(errors="replace"))  # Whoever started it shows this.
        sys.exit(1)
