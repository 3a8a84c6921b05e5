"""The promise that only our entry ever changes, over generated TOML, JSON and JSONC."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deputize.hosts import placement
from deputize.hosts.config_file import ConfigFile
from deputize.hosts.formats.document import DocumentError
from deputize.hosts.formats.json_document import Dialect, JsonDocument
from deputize.hosts.formats.text import differing_span
from tests.support.configs import json_files, toml_files

ENTRY = {"command": "C:\\程序 Files\\deputize.exe", "args": ["mcp-stdio", 'a"b'], "env": {"A": "1"}, "n": 5}
TOML = ConfigFile(path=Path("config.toml"), container="mcp_servers")
LISTED = TOML.model_copy(update={"servers_are_a_list": True})
FORMATS = {
    "toml list": (LISTED, toml_files(servers_are_a_list=True)),
    "toml": (TOML, toml_files()),
    **{each.name: (ConfigFile(path=Path("a.json"), dialect=each), json_files(each)) for each in Dialect},
}
every_format = pytest.mark.parametrize(("file", "texts"), FORMATS.values(), ids=FORMATS)


def parsed_independently(file, text):
    """As text, so that NaN equals itself."""
    text = text.removeprefix("\ufeff")
    if file is TOML:
        return tomllib.loads(text, parse_float=str)
    if file is LISTED:
        data = tomllib.loads(text, parse_float=str)
        servers = {server.pop("name"): server for server in data.pop(file.container, [])}
        return data | ({file.container: servers} if servers else {})
    string = r'("(?:\\.|[^"\\])*")'
    if file.dialect is not Dialect.STRICT:
        text = re.sub(rf"(?s){string}|//[^\n]*|/\*.*?\*/", lambda found: found[1] or " ", text)
    if file.dialect is Dialect.LENIENT:
        text = re.sub(rf"{string}|,(?=\s*[}}\]])", lambda found: found[1] or "", text)
    return json.loads(text.strip() or "{}")


def attached(file, text):
    key = (file.container, "deputize")
    return key, *placement.add(file.parse(text), key, ENTRY)


@every_format
@given(data=st.data())
def test_attach_inserts_one_run_of_text_and_detach_gives_the_identical_file(file, texts, data):
    text = data.draw(texts)
    key, document, footprint = attached(file, text)

    start, old_end, _ = differing_span(text, document.text)
    assert start == old_end
    before, after = (parsed_independently(file, each) for each in (text, document.text))
    assert after == before | {file.container: before.get(file.container, {}) | {"deputize": ENTRY}}
    if "\r\n" in text:
        assert "\n" not in document.text.replace("\r\n", "")
    assert document.put(key, ENTRY).text == document.text
    assert placement.take_out(document, key, footprint).text == text


@every_format
@given(data=st.data(), inside=st.booleans())
def test_detach_keeps_what_the_user_added_meanwhile(file, texts, data, inside):
    text = data.draw(texts)
    key, document, footprint = attached(file, text)
    theirs = (file.container, "theirs") if inside else ("theirs",)
    edited = document.put(theirs, {"command": "x"})

    left = placement.take_out(edited, key, footprint).text

    expected = file.parse(text).put(theirs, {"command": "x"}).text
    assert parsed_independently(file, left) == parsed_independently(file, expected)
    for mark in ("注释", "two", "0x1F", "1E+2", "\ufeff"):
        assert left.count(mark) == text.count(mark)


@every_format
@given(data=st.data())
def test_any_server_can_be_removed_or_given_another_command(file, texts, data):
    document = file.parse(data.draw(texts))
    for name, server in document.data.get(file.container, {}).items():
        expected = parsed_independently(file, document.text)[file.container]
        if isinstance(server, dict) and not isinstance(server.get("command"), dict):
            edited = document.put((file.container, name, "command"), "new")
            assert parsed_independently(file, edited.text)[file.container][name]["command"] == "new"
        del expected[name]
        left = parsed_independently(file, document.remove((file.container, name)).text)
        assert left.get(file.container, {}) == expected


@given(text=json_files(Dialect.STRICT), at=st.integers(0, 200), junk=st.sampled_from([*'{}[],:"/x', ""]))
def test_damaged_json_is_accepted_exactly_when_the_standard_parser_accepts_it(text, at, junk):
    text = text.removeprefix("\ufeff")
    text = text[:at] + junk + text[at + 1 :]
    try:
        expected = json.loads(text.strip() or "{}")
    except ValueError:
        expected = None
    if isinstance(expected, dict):
        assert JsonDocument(text, Dialect.STRICT).data == expected
    else:
        with pytest.raises(DocumentError, match=r"^line \d+: "):
            JsonDocument(text, Dialect.STRICT)


_lists = st.lists(st.sampled_from(["a", "b", ",", "]", 1]), max_size=5)


@given(_lists, _lists, st.booleans(), st.booleans())
def test_editing_a_list_keeps_its_comments(old, new, is_toml, ends_in_a_comma):
    mark = "#" if is_toml else "//"
    commas = [","] * (len(old) - 1) + ["," * ends_in_a_comma]
    items = "".join(f"  {json.dumps(item)}{commas[n]} {mark} note {n}\n" for n, item in enumerate(old))
    file = ConfigFile(path=Path("a.toml" if is_toml else "a.json"))
    document = file.parse(f"args = [\n{items}]" if is_toml else f'{{"args": [\n{items}]}}')

    edited = document.put(("args",), new)

    assert edited.get(("args",)) == new
    assert not new or edited.text.count("note") == len(old)
    assert edited.put_as_in(document, ("args",)).text == document.text
