import json
import time
from pathlib import Path

from deputize.repos.blame import Activity, Attribution, attribute
from deputize.repos.snapshots import FileChange

CWD = Path("/code/app").absolute()


def activity(*written, ran=None):
    done = Activity()
    for path in written:
        done.wrote(CWD / path, 100.0)
    if ran:
        done.ran(*ran)
    return done


def change(path, at=105.5, **more):
    return FileChange(path=path, kind="modified", changed_at=at, **more)


def test_a_write_covers_its_file_or_its_subtree_and_no_namesake():
    changes = [change(path) for path in ("src/deep/a", "src2/a", "b", "../shared/c", "../b")]
    assert attribute(changes, CWD, activity("src", "b", "../shared/c")) == Attribution(
        changed=["../shared/c", "b", "src/deep/a"], artifacts=[], unattributed=["../b", "src2/a"]
    )


def test_a_command_accounts_for_what_changed_while_it_ran():
    times = {"early": 99.5, "tick": 100.49, "whole second": 100, "late": 110.5, "unknown": None}
    found = attribute([change(*each) for each in times.items()], CWD, activity(ran=(100.5, 110)))
    assert (found.changed, found.unattributed) == (["tick", "whole second"], ["early", "late", "unknown"])


def test_another_tasks_write_is_not_blamed_on_a_command():
    own, other = activity("both", ran=(100, 110)), activity("theirs", "both", ran=(100, 110))
    found = attribute([change("theirs"), change("both"), change("unnamed")], CWD, own, [other])
    assert (found.changed, found.unattributed) == (["both", "unnamed"], ["theirs"])


def test_only_the_workers_own_output_counts_as_its_artifacts():
    changes = [change("dist/a", is_artifact=True), change("dist/b", 200.5, is_artifact=True)]
    found = attribute(changes, CWD, activity(ran=(100, 110)))
    assert found == Attribution(changed=[], artifacts=["dist/a"], unattributed=["dist/b"])


def test_activity_survives_being_stored():
    restored = Activity.from_json(json.loads(json.dumps(activity("文件", ran=(100, 110)).to_json())))
    assert attribute([change("文件", None), change("b")], CWD, restored).changed == ["b", "文件"]


def test_the_users_edit_between_commands_is_not_the_workers(anywhere):
    own = Activity()
    anywhere.begin()
    anywhere.write({"a.txt": "the user's"})
    time.sleep(0.2)
    started = time.time()
    anywhere.write({"generated": "x"})
    (anywhere.root / "src/b.txt").unlink()
    own.ran(started, time.time())
    anywhere.end()
    found = attribute(anywhere.changes.values(), anywhere.root, own)
    assert (found.changed, found.unattributed) == (["generated", "src/b.txt"], ["a.txt"])
