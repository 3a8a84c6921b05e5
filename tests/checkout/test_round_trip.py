"""Whatever the three trees are, an apply followed by an undo leaves the user's exactly as it was."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from deputize.checkout.disk import delete, status_of
from tests.checkout.project import Project, crlf, lines, needs_git, state
from tests.support.isolation import WINDOWS

pytestmark = needs_git

# Few names, so that files, folders and links keep taking each other's places.
paths = st.lists(st.sampled_from(["a", "b", "é 文"]), min_size=1, max_size=3).map("/".join)
texts = st.builds(
    lambda line, word: lines(**{line: word}), st.sampled_from(["l1", "l10", "l20"]), st.sampled_from("xy")
)
contents = texts | texts.map(crlf) | st.sampled_from(["", "\0binary", "no ending", "mixed\r\nendings\n"])
actions = st.one_of(
    st.tuples(st.just("file"), paths, contents, st.sampled_from([0o644, 0o755, 0o600, 0o444])),
    st.tuples(st.just("folder"), paths, st.sampled_from([0o755, 0o700])),
    st.tuples(st.just("edit"), st.integers(0, 5), contents),
    st.tuples(st.just("move"), st.integers(0, 5), paths),
    st.tuples(st.just("delete"), st.integers(0, 5)),
    *([] if WINDOWS else [st.tuples(st.just("link"), paths, st.sampled_from(["a", "../b", "nowhere"]))]),
)


def files(top):
    return {
        name: (mode & 0o170100, content)
        for name, (mode, content) in state(top).items()
        if content is not None
    }


def cleared(top, path):
    for folder in reversed((top / path).parents[: path.count("/")]):
        if folder.is_symlink() or not folder.is_dir():
            delete(folder)
            folder.mkdir()
    delete(top / path)
    return top / path


def perform(top, steps):
    for kind, which, *rest in steps:
        if isinstance(which, int):
            if not (names := sorted(name for name in files(top) if not (top / name).is_symlink())):
                continue
            which = names[which % len(names)]
            mode, content = status_of(top / which).st_mode, (top / which).read_bytes().decode()
            delete(top / which)
            if kind == "delete":
                continue
            kind, which, rest = (
                ("file", which, [*rest, mode]) if kind == "edit" else ("file", *rest, [content, mode])
            )
        path = cleared(top, which)
        if kind == "link":
            path.symlink_to(rest[0])
        else:
            path.mkdir() if kind == "folder" else path.write_bytes(rest[0].encode())
            path.chmod(rest[-1])


@settings(max_examples=5 if WINDOWS else 50)
@given(
    st.lists(actions, min_size=2, max_size=6),
    st.lists(actions, min_size=1, max_size=4),
    st.lists(actions, max_size=2),
)
@example([("folder", "a/a", 0o700), ("file", "a/b", "", 0o600)], [("file", "a", "", 0o644)], [])
@example([("folder", "a", 0o700), ("folder", "b", 0o700)], [("file", "a/a/a", "", 0o644)], [])
@example(
    [("folder", "a", 0o755), *([] if WINDOWS else [("link", "a", "a")])], [("file", "a/a", "", 0o644)], []
)
def test_apply_then_undo_restores_the_tree_exactly(tmp_path_factory, start, work, meanwhile):
    user = Project(tmp_path_factory.mktemp("trip"))
    user.git("init")
    perform(user.root, start[::2])
    user.git("add", "-A")
    perform(user.root, start[1::2])
    top = user.copy()
    perform(top, work)
    perform(user.root, meanwhile)
    before = state(user.root)
    if user.apply():
        assert meanwhile
    else:
        applied = files(user.root)
        assert meanwhile or applied == files(top)
        assert user.undo() == []
    assert state(user.root) == before
