"""A project with a commit, later edits, an untracked file and a check."""

import subprocess

from tests.support.files import write

LINES = "one\ntwo\nthree\nfour\nfive\n"
CHECK = "python check_test.py"
CHECKER = (
    "import sys; text = open('a.txt').read(); print('saw', text.split()[0]); sys.exit('good' not in text)"
)


def make_dirty_repository(user):
    write(user.project / "a.txt", "committed\n")
    write(user.project / "check_test.py", CHECKER)
    write(user.project / ".gitignore", "local.*\n")
    for command in ("init -q", "add .", "-c user.name=U -c user.email=u@example.com commit -qm one"):
        subprocess.run(["git", *command.split()], cwd=user.project, env=user.env, check=True)
    write(user.project / "a.txt", LINES)
    write(user.project / "笔记.txt", "untracked\n")
