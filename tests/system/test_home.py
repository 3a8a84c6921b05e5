from deputize.system.home import Home
from tests.support.files import read, write


def test_erasing_leaves_the_work_in_a_worktree(tmp_path):
    home = Home(tmp_path / "home")
    write(home.database, "")
    work = write(home.worktrees_dir / "task" / "new.py", "never applied")
    home.erase()
    assert list(home.data_dir.iterdir()) == [home.worktrees_dir]
    assert read(work) == "never applied"


def test_erasing_leaves_nothing_if_there_is_no_worktree(tmp_path):
    home = Home(tmp_path / "home")
    write(home.data_dir / "damaged-1-tasks.db-wal", "")
    home.worktrees_dir.mkdir()
    home.erase()
    assert not home.data_dir.exists()
