"""Hypothesis strategies for config files in every spelling that people and programs save."""

import json

from hypothesis import strategies as st

from deputize.hosts.formats.json_document import Dialect

_AWKWARD = [
    "",
    "a b",
    "服务器",
    "//",
    "/*",
    "*/",
    "#",
    '"',
    "\\",
    "}",
    ",]",
    "[mcp_servers.deputize]",
    "\u2028",
    "😀",
]
_texts = st.lists(st.sampled_from(_AWKWARD), max_size=3).map("".join)
_names = st.lists(st.sampled_from(["a", "b-2", "x.y", "键", "deputize2", "command"]), unique=True, max_size=3)


def _as_saved(draw, text):
    return draw(st.sampled_from(["", "\ufeff"])) + text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@st.composite
def json_files(draw, dialect):
    gaps = ["", "", " ", "\n", "\n  ", "\n\t", " \n\n    "]
    if dialect is not Dialect.STRICT:
        gaps += [" // it's \"}, 注释\n", "/* , */", "\n  /* two\n  // lines */\n  "]

    def gap():
        return draw(st.sampled_from(gaps))

    def string(text):
        return json.dumps(text, ensure_ascii=draw(st.booleans()))

    def listed(opening, items, closing):
        comma = draw(st.sampled_from(["", f",{gap()}"])) if items and dialect is Dialect.LENIENT else ""
        return opening + (",".join(gap() + item + gap() for item in items) or gap()) + comma + closing

    def members(depth):
        return [f"{string(name)}{gap()}:{gap()}{value(depth)}" for name in draw(_names)]

    def value(depth):
        match draw(st.integers(0, 3 if depth else 1)):
            case 0:
                return draw(st.sampled_from(["1.0", "1E+2", "-0", "12345678901234567890123", "null", "true"]))
            case 1:
                return string(draw(_texts))
            case 2:
                return listed("[", [value(depth - 1) for _ in range(draw(st.integers(0, 2)))], "]")
        return listed("{", members(depth - 1), "}")

    top = members(1)
    if draw(st.booleans()):
        top.insert(draw(st.integers(0, len(top))), f'"mcpServers":{gap()}{listed("{", members(1), "}")}')
    is_blank = not top and draw(st.booleans())
    return _as_saved(draw, gap() + ("" if is_blank else listed("{", top, "}")) + gap())


@st.composite
def toml_files(draw, servers_are_a_list=False):
    def pick(*options):
        return draw(st.sampled_from(options))

    def key(name):
        return pick(f'"{name}"', f"'{name}'", *([name] if name.isascii() and "." not in name else []))

    def value():
        return pick(
            json.dumps(draw(_texts), ensure_ascii=False),
            *("0x1F", "1_000", "+1e3", "nan", "true", "1979-05-27 07:32:00Z", r"'C:\Users\张三'"),
            '"""\n[mcp_servers.deputize]\nquote = "\\""""""',
            "'''\n# not a comment\n'''",
            '[\n  "a", # why\n  { b = [1, "]"] },\n]',
            "{ a.b = 1, c = {} }",
        )

    def pairs(prefix=""):
        equals = pick("=", " = ", "\t=  ")
        return [f"{pick('', '  ')}{prefix}{key(name)}{equals}{value()}" for name in draw(_names)]

    servers, container = [key(name) for name in draw(_names)], key("mcp_servers")
    top, tables = pairs(), [["[profiles.work]", *pairs()], ["[[hooks]]", *pairs()]][: draw(st.integers(0, 2))]
    match pick("list", "inline list") if servers_are_a_list else pick("tables", "dotted", "inline", "header"):
        case "list":
            for number in range(len(servers)):
                inner = pick([], [f"[{container}.env]", "A = '1'"], [f"[[{container}.more]]"])
                tables.append([f"[[ {container} ]]", *pairs(), f"name = '服务器 {number}'", *inner])
        case "inline list":
            items = [f"{{ name = 's{n}', command = {value()} }}" for n in range(len(servers))]
            inside = pick(", ", ", # why\n  ").join(items) + (pick("", ",") if items else "")
            gap = pick("", " ", "\n")
            top.append(f"{container} = [{gap}{inside}{gap}]")
        case "tables":
            tables += [[f"[ {container} . {name} ]", *pairs()] for name in servers]
        case "dotted":
            top += [f"{container}.{name}.command = {value()}" for name in servers]
        case "inline":
            inside = ", ".join(f"{name} = {{ command = {value()} }}" for name in servers)
            top.append(f"{container} = {{{pick('', ' ')}{inside}{pick('', ' ')}}}")
        case "header":
            tables.append([f"[{container}]", *(f"{name}.command = {value()}" for name in servers)])
    lines = [*top, *(line for table in draw(st.permutations(tables)) for line in table)]
    text = "\n".join(line + pick("", "", " # 注释 [x]", "\n", "\n\n# a = 1") for line in lines)
    return _as_saved(draw, text + pick("", "\n", "\n\n", "  "))
