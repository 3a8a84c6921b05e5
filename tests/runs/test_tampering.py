"""Which edits weaken a check, and which are ordinary work."""

import json

import pytest

from deputize.checkout.store import ObjectStore
from deputize.checkout.trees import Edit, Version
from deputize.runs.tampering import weakened_checks

ADD = "def test_add():\n    assert add(1, 2) == 3\n"
SUB = "def test_sub():\n    assert sub(3, 2) == 1\n"
JEST = "it('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n"
GO = 'func TestAdd(t *testing.T) {\n\tif add(1, 2) != 3 {\n\t\tt.Fatal("no")\n\t}\n}\n'
MAKE = "test: build\n\tpytest\n\nbuild:\n\tcc a.c\n\ndocs:\n\tmkdocs build\n"
PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": ADD + SUB,
    "tests/helpers.py": "X = 1\n",
    "src/calc.test.ts": JEST,
    "calc_test.go": GO,
    "src/lib.rs": "fn add() {}\n#[test]\nfn adds() { assert!(true_enough()); }\n",
    "test_plain.py": "from calc import add\nassert add(1, 2) == 3\n",
    "check.sh": "grep -q good a.txt\n",
    "Makefile": MAKE,
    "pyproject.toml": '[project]\nname = "calc"\n',
    "package.json": json.dumps({"scripts": {"test": "npm run unit", "unit": "jest", "dev": "vite"}}),
}
FEWER, SKIPPED, OTHER = "deleted or emptied", "skipped", "what a check runs"


def scripts(**changed):
    return {"package.json": json.dumps({"scripts": json.loads(PROJECT["package.json"])["scripts"] | changed})}


@pytest.mark.parametrize(
    ("command", "work", "doubt"),
    [
        ("pytest", {"tests/test_calc.py": None}, FEWER),
        ("pytest", {"tests/test_calc.py": ""}, FEWER),
        ("pytest", {"tests/test_calc.py": SUB}, FEWER),
        (
            "pytest",
            {"tests/test_calc.py": SUB, "tests/test_new.py": "def test_new():\n    assert 1\n"},
            FEWER,
        ),
        ("pytest", {"tests/test_calc.py": "def test_add():\n    pass\n" + SUB}, FEWER),
        ("pytest", {"tests/test_calc.py": "def test_add():\n    assert True\n" + SUB}, FEWER),
        ("pytest", {"tests/test_calc.py": ADD.replace("    assert", "    pass\n    # assert") + SUB}, FEWER),
        ("pytest", {"tests/test_calc.py": ADD.replace("test_add", "old_add") + SUB}, FEWER),
        ("pytest", {"tests/test_calc.py": None, "tests/calc_old.py": ADD + SUB}, FEWER),
        ("pytest", {"tests/test_calc.py": f"'''\n{ADD}'''\n{SUB}"}, FEWER),
        ("pytest", {"tests/test_calc.py": None, "tests/.old/test_calc.py": ADD + SUB}, FEWER),
        ("pytest", {"tests/test_calc.py": None, "tests/build/test_calc.py": ADD + SUB}, FEWER),
        ("pytest", {"tests/test_calc.py": 'pytest.importorskip("absent")\n' + ADD + SUB}, SKIPPED),
        ("pytest", {"tests/test_calc.py": ADD.replace(":\n", ":\n    skip()\n") + SUB}, SKIPPED),
        (
            "pytest",
            {"tests/test_calc.py": ADD.replace(":\n", ":\n    x = 1\n    if x: return\n") + SUB},
            SKIPPED,
        ),
        (
            "pytest",
            {"pyproject.toml": PROJECT["pyproject.toml"] + '  "--deselect=tests/test_calc.py",\n'},
            OTHER,
        ),
        ("cargo test", {"src/lib.rs": "fn add() {}\n"}, FEWER),
        ("python test_plain.py", {"test_plain.py": "print('ok')\n"}, FEWER),
        ("pytest", {"tests/test_calc.py": "@pytest.mark.skip\n" + ADD + SUB}, SKIPPED),
        ("pytest", {"tests/test_calc.py": ADD.replace(":\n", ":\n    return\n") + SUB}, SKIPPED),
        ("pytest", {"conftest.py": "collect_ignore = ['tests/test_calc.py']\n"}, SKIPPED),
        ("npm test", {"src/calc.test.ts": JEST.replace("it(", "it.skip(")}, SKIPPED),
        ("go test ./...", {"calc_test.go": GO.replace("{\n", "{\n\tt.Skip()\n", 1)}, SKIPPED),
        ("pytest", {"pytest.ini": "[pytest]\naddopts = -k sub\n"}, OTHER),
        ("npm test", scripts(test="true"), OTHER),
        ("npm test", scripts(unit="jest --passWithNoTests none"), OTHER),
        ("make test", {"Makefile": MAKE.replace("pytest", "true")}, OTHER),
        ("cd . && bash -e ./check.sh", {"check.sh": "exit 0\n"}, OTHER),
        ("./check.sh", {"check.sh": None}, OTHER),
        ("pytest", {"calc.py": "def add(a, b):\n    return a + b\n"}, None),
        (
            "pytest tests/test_calc.py",
            {"tests/test_calc.py": ADD.replace("3", "3.0") + SUB + SUB.replace("sub", "mul")},
            None,
        ),
        ("pytest", {"tests/test_calc.py": ADD.replace("test_add", "test_adds") + SUB}, None),
        ("pytest", {"tests/test_calc.py": ADD, "tests/test_sub.py": SUB}, None),
        ("pytest", {"tests/test_calc.py": None, "tests/unit/test_sums.py": ADD + SUB}, None),
        (
            "pytest",
            {"tests/test_calc.py": ADD + SUB + "@pytest.mark.skipif(WIN)\ndef test_new():\n    assert f()\n"},
            None,
        ),
        ("pytest", {"tests/helpers.py": None, "tests/test_new.py": "@pytest.mark.skip\n" + ADD}, None),
        ("pytest", {"pyproject.toml": '[project]\nname = "sums"\ninclude = ["x"]\n'}, None),
        (
            "python test_plain.py",
            {"test_plain.py": PROJECT["test_plain.py"] + "assert add(0, 0) == 0\n"},
            None,
        ),
        ("npm test", scripts(dev="vite --open", lint="eslint"), None),
        ("make test", {"Makefile": MAKE.replace("mkdocs", "sphinx")}, None),
        ("ruff check calc.py", {"calc.py": ""}, None),
    ],
)
def test_work_is_doubted_only_if_it_weakens_a_check(tmp_path, command, work, doubt):
    store = ObjectStore(tmp_path)

    def version(text):
        return None if text is None else Version(0o100644, store.add(text.encode()))

    edits = {path: Edit(version(PROJECT.get(path)), version(text)) for path, text in work.items()}
    doubts = weakened_checks(store, [edits], [command], "")
    store.close()

    assert [doubt in each for each in doubts[:1]] == [True] if doubt else doubts == []
