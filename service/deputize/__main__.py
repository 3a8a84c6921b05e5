"""The `deputize` command. It picks a program before importing one, so that the small ones stay small."""

import gc
import sys


def main() -> None:
    from deputize.system.frozen import IS_FROZEN, keep_the_bundle_from_children

    keep_the_bundle_from_children()
    gc.disable()  # What is imported stays, so looking through it only slows the start and the exit.
    match sys.argv[1:]:
        case [] | ["--home", _] if not IS_FROZEN:  # In a build, only the tray's own program holds Qt.
            from deputize_desktop.launcher import main as run
        case ["mcp-stdio", *_] | ["--home", _, "mcp-stdio", *_]:
            from deputize.bridge.main import main as run
        case [option, "mcp-stdio", *_] if option.startswith("--home="):
            from deputize.bridge.main import main as run
        case ["serve", "--background"] | ["--home", _, "serve", "--background"]:
            from deputize.server.background import main as run
        case ["_guardian", *_]:
            from deputize.system.guardian import main as run
        case ["_mounts", *_]:
            from deputize.launch.mounts import main as run
        case ["_filter", *_]:
            from deputize.agents.output_filter import main as run
        case ["_copy", *_]:
            from deputize.checkout.copier import main as run
        case ["_pty", *_]:
            from deputize.system.pty_helper import main as run
        case ["_keyring", *_]:
            from deputize.system.keyring_helper import main as run
        case ["_interrupt", *_]:
            from deputize.system.interrupt_helper import main as run
        case _:
            from deputize.cli.main import main as run
    gc.freeze()
    gc.enable()
    run()


if __name__ == "__main__":
    if not __package__:  # Run by path, from a copy that is not installed.
        from pathlib import Path

        sys.path.insert(0, str(Path(__file__).parents[1]))
    main()
