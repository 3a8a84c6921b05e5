"""Reads bash: follows its syntax tree in the order that the shell would run it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from deputize.policy import rules
from deputize.policy.analysis import MOST_SOURCE, Analysis, TooComplexError
from deputize.policy.shells.bash_source import DOCUMENT, Document, respell
from deputize.policy.shells.rough import read_roughly
from deputize.policy.words import UNKNOWN, derived, is_unknown, names

_LANGUAGE = Language(tree_sitter_bash.language())
_MOST_WORDS = 2000
# Braces, commas and blanks are special only where they were not quoted.
_OPEN, _COMMA, _CLOSE, _BLANK = "\ue004", "\ue005", "\ue006", "\ue007"
_MARK_BRACES = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_UNMARK = str.maketrans(_OPEN + _COMMA + _CLOSE + _BLANK, "{,} ")
_CHOICE = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}{_COMMA}]*{_COMMA}[^{_OPEN}{_CLOSE}]*){_CLOSE}")
_BLOCKS = names("program compound_statement do_group else_clause")
_CONDITIONALS = names("if_statement elif_clause case_statement case_item")
_WORDS = names(
    "word string raw_string ansi_c_string translated_string concatenation number simple_expansion expansion "
    "command_substitution process_substitution arithmetic_expansion brace_expression"
)


def read(analysis: Analysis, source: str, stdin: str | None) -> str:
    return _Script(analysis).read(source, stdin)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _parse(source: str) -> Node:
    if len(source) > MOST_SOURCE:
        raise TooComplexError
    return Parser(_LANGUAGE).parse(source.encode()).root_node


class _Script:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._documents: list[Document] = []
        self._functions: dict[str, Node] = {}
        self._called: set[str] = set()

    def read(self, source: str, stdin: str | None) -> str:
        source = respell(source.replace("\r\n", "\n"), self._documents)
        tree = _parse(source + "\n")
        if tree.has_error:
            read_roughly(self._analysis, source)
        output = self._run(tree, stdin)
        for name in sorted(self._functions.keys() - self._called):
            self._call(name, [], None)
        return output

    def _run(self, node: Node, stdin: str | None, redirects: Sequence[Node] = ()) -> str:
        """Returns what the statement prints."""
        analysis, parts = self._analysis, node.named_children
        match node.type:
            case "redirected_statement":
                body = node.child_by_field_name("body")
                redirects = [*(part for part in parts if part != body), *redirects]
                return self._run(body, stdin, redirects) if body else self._command(node, stdin, redirects)
            case "command":
                return self._command(node, stdin, redirects)
            # The grammar hangs the last command's redirections on the whole list or pipeline.
            case "list":
                return self._list(node, stdin, redirects)
            case "pipeline":
                for part in parts:
                    with analysis.subshell():
                        stdin = self._run(part, stdin, redirects if part == parts[-1] else ())
                return stdin or ""
            case "negated_command":
                return self._run(parts[0], stdin, redirects) if parts else ""
        _, stdin, targets = self._redirections(redirects, stdin)
        start = analysis.directories
        output = self._compound(node, stdin)
        with analysis.back_in(start):
            for target in targets:
                analysis.write(target, output)
        return output

    def _compound(self, node: Node, stdin: str | None) -> str:
        analysis = self._analysis
        match node.type:
            case kind if kind in _BLOCKS:
                return self._block(node.named_children, stdin)
            case "subshell":
                with analysis.subshell():
                    return self._block(node.named_children, stdin)
            case kind if kind in _CONDITIONALS:
                with analysis.branch():
                    return self._block(node.named_children, stdin)
            case "for_statement":
                return self._for(node, stdin)
            case "while_statement" | "c_style_for_statement":
                for _ in range(2):  # The second round starts from what the first one changed.
                    with analysis.branch():
                        output = self._block(node.named_children, stdin)
                return output
            case "function_definition" if body := node.child_by_field_name("body"):
                if node.parent and node.parent.type == "program":
                    self._functions[_text(node.child_by_field_name("name"))] = body
                else:
                    with analysis.branch():
                        self._run(body, None)
            case "variable_assignment":
                self._assign(node)
            case "declaration_command":
                for part in node.named_children:
                    self._run(part, None)
                if all(_text(part).startswith("-") for part in node.named_children):
                    analysis.note(rules.ENVIRONMENT, _text(node))
                elif "-p" in _text(node).split():
                    for name in _text(node).split()[1:]:
                        analysis.variable(name)
            case "unset_command":
                analysis.variables |= {_text(part): UNKNOWN for part in node.named_children}
            case kind if kind in _WORDS:
                self._value(node)
            case _:
                for part in node.named_children:
                    self._run(part, stdin)
        return ""

    def _block(self, statements: Sequence[Node], stdin: str | None) -> str:
        outputs: list[str] = []
        for statement in statements:
            if outputs:
                self._analysis.end_statement()
            if statement.next_sibling and statement.next_sibling.type == "&":
                with self._analysis.subshell():
                    outputs.append(self._run(statement, stdin))
            else:
                outputs.append(self._run(statement, stdin))
        return "\n".join(output for output in outputs if output)

    def _list(self, node: Node, stdin: str | None, redirects: Sequence[Node]) -> str:
        tail: list[tuple[bool, Node]] = []
        while node.type == "list" and len(node.named_children) > 1:
            tail.append((any(part.type == "||" for part in node.children), node.named_children[-1]))
            node = node.named_children[0]
        if not tail:
            return self._block(node.named_children, stdin)
        outputs = [self._run(node, stdin)]
        with self._analysis.branch():
            for on_failure, part in reversed(tail):
                if on_failure and _text(part).split()[:1] not in (["exit"], ["return"]):
                    self._analysis.end_statement()
                    with self._analysis.branch():
                        outputs.append(self._run(part, stdin, redirects if part == tail[0][1] else ()))
                    self._analysis.end_statement()
                else:
                    outputs.append(self._run(part, stdin, redirects if part == tail[0][1] else ()))
        return "\n".join(output for output in outputs if output)

    def _for(self, node: Node, stdin: str | None) -> str:
        values = [word for part in node.children_by_field_name("value") for word in self._words(part)]
        outputs = []
        for value in dict.fromkeys(values or [UNKNOWN]):
            with self._analysis.branch():
                self._analysis.assign(_text(node.child_by_field_name("variable")), value)
                outputs.append(self._block(node.children_by_field_name("body"), stdin))
        return "\n".join(outputs)

    def _assign(self, node: Node) -> None:
        value = node.child_by_field_name("value")
        text = self._value(value).translate(_UNMARK) if value else ""
        name = _text(node.child_by_field_name("name"))
        if any(part.type == "+=" for part in node.children):
            text = self._analysis.variable(name) + text
        self._analysis.assign(name, text)

    def _command(self, node: Node, stdin: str | None, redirects: Sequence[Node]) -> str:
        analysis, words, settings = self._analysis, list[str](), list[Node]()
        for part in node.named_children if node.type == "command" else ():
            if part.type == "variable_assignment":
                settings.append(part)
            elif part.type.endswith("_redirect"):
                redirects = [part, *redirects]
            elif part.type == "subshell":  # `time (…)`
                self._run(part, stdin)
            else:
                words += self._words(part)
        stray_words, stdin, targets = self._redirections(redirects, stdin)
        words += stray_words
        before, start = dict(analysis.variables), analysis.directories
        for setting in settings:
            self._assign(setting)
        if words and words[0] in self._functions:
            output = self._call(words[0], words[1:], stdin)
        else:
            output = analysis.run(words, stdin)
        for name in (_text(setting.child_by_field_name("name")) for setting in settings if words):
            analysis.variables[name] = before.get(name, UNKNOWN)
        with analysis.back_in(start):
            for target in targets:
                analysis.write(target, output)
        return output

    def _call(self, name: str, arguments: Sequence[str], stdin: str | None) -> str:
        self._called.add(name)
        with self._analysis.nested():
            self._analysis.variables |= {str(number): word for number, word in enumerate(arguments, 1)}
            self._analysis.variables["@"] = " ".join(arguments)
            return self._run(self._functions[name], stdin)

    def _redirections(
        self, redirects: Sequence[Node], stdin: str | None
    ) -> tuple[list[str], str | None, list[str]]:
        """Returns the arguments that came after a redirection, the input, and the files written."""
        arguments, targets = list[str](), list[str]()
        for redirect in redirects:
            operator = next((part.type for part in redirect.children if not part.is_named), "")
            parts = [part for part in redirect.named_children if part.type != "file_descriptor"]
            if operator.endswith("-") or not parts:
                arguments += (word for part in parts for word in self._words(part))
                continue
            arguments += (word for part in parts[1:] for word in self._words(part))
            if parts[0].type == "process_substitution":
                stdin = (
                    self._substitute(parts[0]) if operator == "<" else self._substitute(parts[0]) and stdin
                )
                continue
            target = self._value(parts[0]).translate(_UNMARK)
            if target.startswith(DOCUMENT):
                stdin = target[2:] if target[1:2] == ":" else self._expand(self._documents[int(target[1:])])
            elif operator.endswith("&") and (target.isdigit() or target == "-"):
                continue
            elif operator.startswith("<"):
                self._analysis.read(target)
                stdin = self._analysis.contents(target) or UNKNOWN
            else:
                targets.append(target)
        return arguments, stdin, targets

    def _expand(self, document: Document) -> str:
        if not document.expands or not re.search("[$`]", document.text):
            return document.text
        if "$(" not in document.text and "`" not in document.text:
            variable = r"(?<!\\)\$\{?(\w+)\}?"
            return re.sub(variable, lambda found: self._analysis.variable(found[1]), document.text)
        # Quotes are plain text here, except inside a substitution.
        pieces = re.split(r"(\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|\\.)", document.text)
        pieces[::2] = (piece.replace('"', '\\"') for piece in pieces[::2])
        tree = _parse(respell(f'x="{"".join(pieces)}"\n', self._documents))
        if tree.has_error:
            self._analysis.note(rules.UNPARSABLE, "bash")
        with self._analysis.subshell():
            self._run(tree, None)
            return self._analysis.variables.get("x", UNKNOWN)

    def _words(self, node: Node) -> list[str]:
        pending, words = [self._value(node)], list[str]()
        while pending:
            word = pending.pop()
            if choice := _CHOICE.search(word):
                options = reversed(choice[1].split(_COMMA))
                pending += (word[: choice.start()] + option + word[choice.end() :] for option in options)
            else:
                words += (
                    part.translate(_UNMARK) for part in word.split(_BLANK) if part or _BLANK not in word
                )
            if len(words) + len(pending) > _MOST_WORDS:
                raise TooComplexError
        return words

    def _value(self, node: Node, *, is_quoted: bool = False) -> str:
        text = _text(node)
        match node.type:
            case "word":
                return text.translate(_MARK_BRACES)
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                with suppress(UnicodeError):
                    escaped = re.sub(r"\\(?![abfnrtvxuU0-7\\'\"])", r"\\\\", text[2:-1])
                    decoded = escaped.encode("ascii", "backslashreplace").decode("unicode_escape")
                    return decoded.partition("\0")[0].encode().decode()
                return UNKNOWN
            case "string":
                return self._string(node)
            case "concatenation" | "command_name" | "translated_string":
                parts = node.named_children if node.type == "translated_string" else node.children
                return "".join(self._value(part) for part in parts)
            case "array":
                return _BLANK.join(self._value(part) for part in node.named_children)
            case "simple_expansion" | "expansion" | "command_substitution":
                value = (
                    self._substitute(node) if node.type == "command_substitution" else self._variable(node)
                )
                if len(value) > MOST_SOURCE:
                    return derived(value)
                return value if is_quoted and "@" not in text[:40] else re.sub(r"\s+", _BLANK, value)
            case "process_substitution":
                output = self._substitute(node)
                return derived(output) if derived(output) != UNKNOWN else "/dev/fd/63"
            case "arithmetic_expansion" | "brace_expression":
                self._block(node.named_children, None)
                return "0"
        return derived(self._run(node, None)) if node.named_children else text

    def _string(self, node: Node) -> str:
        source, pieces, at = node.text or b"", [], 1
        for part in (*(part for part in node.named_children if part.type != "string_content"), None):
            # The grammar counts blanks before an expansion as part of it.
            blanks = len(_text(part)) - len(_text(part).lstrip())
            literal = source[at : part.start_byte - node.start_byte + blanks if part else -1]
            pieces.append(re.sub(r'\\([$`"\\])', r"\1", literal.decode(errors="replace")))
            if part:
                pieces.append(self._value(part, is_quoted=True))
                at = part.end_byte - node.start_byte
        return "".join(pieces)

    def _substitute(self, node: Node) -> str:
        with self._analysis.subshell(), self._analysis.nested():
            parts = node.named_children
            if parts and parts[0].type == "file_redirect":  # `$(< file)`
                return derived(self._redirections(parts, None)[1])
            return self._block(parts, None).rstrip("\n")

    def _variable(self, node: Node) -> str:
        inner = [self._value(part, is_quoted=True).translate(_UNMARK) for part in node.named_children[1:]]
        found = re.fullmatch(r"\$\{?(\w+|[@*?$#!-])(?:\[[@*]\])?(.*?)\}?", _text(node).strip(), re.DOTALL)
        if node.named_children and node.named_children[0].type == "subscript":
            self._block(node.named_children[0].named_children, None)
        if not found:
            return UNKNOWN
        name, change = found.groups()
        if name in "?$#!" or change.startswith((":+", "+")):  # Nothing of it shows. `%%` is the last job.
            return "0" if name in "?$#" else "%%" if name == "!" and not change else derived(*inner)
        value = self._analysis.variable("@" if name == "*" else name)
        if change.startswith((":-", "-", ":=", "=")) and (is_unknown(value) or not value):
            return value + "".join(inner)
        if change.startswith("%") and len(value) < 500 and change.count("*") < 4 and not is_unknown(value):
            ends = range(len(value)) if change.startswith("%%") else range(len(value), -1, -1)
            return next((value[:end] for end in ends if fnmatchcase(value[end:], change.lstrip("%"))), value)
        return value if not change or change.startswith((":-", ":?")) else derived(value, *inner)
