"""Bounding the store by age and size."""

import time

import pytest

from deputize.checkout import cleanup
from deputize.checkout.disk import size_of
from deputize.errors import DeputizeError
from tests.checkout.project import needs_git, put

pytestmark = needs_git


@pytest.mark.parametrize(
    ("days", "is_large", "is_kept"),
    [(29, True, True), (31, False, True), (31, True, False), (91, False, False)],
)
def test_old_checkpoints_go_but_never_within_30_days_and_never_unapplied_work(
    user, monkeypatch, days, is_large, is_kept
):
    user.write({"data.bin": b"x" * 3_000_000})
    user.run({"data.bin": None})
    user.worker("looks again").finish()
    put(user.copy("unapplied"), {"a.txt": "work"})
    user.checkouts.remove_worktree("unapplied")
    later = time.time() + days * cleanup.DAY_SECONDS
    monkeypatch.setattr(cleanup.time, "time", lambda: later)
    monkeypatch.setattr(cleanup, "MOST_BYTES", 0 if is_large else 10**9)

    promised = cleanup.trim_store(user.checkouts, [], dry_run=True)
    assert size_of(user.data) > 3_000_000
    assert cleanup.trim_store(user.checkouts, []) == promised

    assert (size_of(user.data) > 3_000_000) == is_kept
    assert (user.apply("unapplied"), user.text("a.txt")) == ([], "work")
    if is_kept:
        assert (user.undo(), len(user.text("data.bin"))) == ([], 3_000_000)
    else:
        with pytest.raises(DeputizeError, match="nothing to undo"):
            user.undo()
    assert user.run({"src/b.txt": "next"}, "next").gaps == []
