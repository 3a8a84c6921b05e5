"""Which files git has rewritten in the user's folder, by a switch, pull, merge, rebase or stash."""

import os
from contextlib import suppress
from pathlib import Path

from deputize.checkout.disk import read_or_empty, status_of
from deputize.checkout.git import Git, GitError, Repository

_MOVES = (b"checkout", b"pull", b"merge", b"rebase")
"""Not a reset: a worker's script may destroy the user's edits with one, and an undo must restore them."""


class Reflog:
    """A repository's logs of HEAD and of the stash, from the moment that this is made."""

    def __init__(self, git: Git, top: Path) -> None:
        self._repository = repository = Repository(git, top)
        self._head, self._stash = repository.own / "logs/HEAD", repository.common / "logs/refs/stash"
        self._read_to = status.st_size if (status := status_of(self._head)) else 0
        self._stashes = self._stashes_now()

    def rewritten(self) -> set[str]:
        lines = (line.partition(b"\t") for line in read_or_empty(self._head)[self._read_to :].splitlines())
        pairs = [ids.split()[:2] for ids, _, action in lines if action.startswith(_MOVES)]
        if not ((stashes := self._stashes ^ self._stashes_now()) or pairs):
            return set()
        names = b""
        with suppress(GitError), self._repository.reading() as git:
            for stash in map(bytes.decode, stashes):
                base, _, *untracked = git.run("rev-parse", f"{stash}^@").split()
                pairs.append([stash.encode(), base])
                for commit in untracked:
                    names += git.run("ls-tree", "-rz", "--name-only", "--full-tree", commit.decode())
            listed = b"".join(b"%b %b\n" % (one, other) for one, other in pairs if one.strip(b"0"))
            names += git.run(
                "diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id", stdin=listed
            )
        return set(os.fsdecode(names).split("\0")[:-1])

    def _stashes_now(self) -> set[bytes]:
        return {each for line in read_or_empty(self._stash).splitlines() for each in line.split()[1:2]}
