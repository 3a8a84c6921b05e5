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
    write(home.checkpoints_dir / "store.db", "")
    for file in (home.data_dir / "drafts.json", home.images_dir / "a.png", home.wake_dir / "1" / "task"):
        write(file, "private")
    write(home.sealing_key_file, "key")
    home.worktrees_dir.mkdir()
    home.erase()
    assert not home.data_dir.exists()


def test_the_users_own_files_in_a_home_outlast_a_clean_up_and_erasing(sandbox):
    files = [write(sandbox.home.data_dir / name, "mine") for name in ("images/a.png", "checkpoints/model.pt")]

    sandbox.start().cli("clean")
    sandbox.cli("stop")
    sandbox.home.erase()

    assert list(map(read, files)) == ["mine", "mine"]
