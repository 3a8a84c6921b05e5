"""Reads PowerShell: its commands, variables, and calls into .NET."""

import re
from collections.abc import Iterator

import tree_sitter_powershell
from tree_sitter import Language, Node, Parser

from deputize.policy import rules
from deputize.policy.analysis import MOST_SOURCE, Analysis, TooComplexError
from deputize.policy.programs.dotnet import call_method
from deputize.policy.rights import Shell
from deputize.policy.shells.powershell_source import PLACEHOLDER, mask
from deputize.policy.shells.rough import read_roughly
from deputize.policy.words import LIST, UNKNOWN, derived, names

_LANGUAGE = Language(tree_sitter_powershell.language())
_CONSTANTS = {"null": "/dev/null", "true": "true", "false": "false", "lastexitcode": "0", "?": "true"}
_PATH_PROPERTIES = names("fullname name path pspath content")
_EXPANSION = r"`(.)|\$\(((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+)\)|\$\{([^}]*)\}|\$((?:\w+:)?\w+)"
_PIECE = re.compile(r"""'((?:[^']|'')*+)'|"((?:`.|""|\$\([^()]*+\)|[^"`])*+)"|((?:`.|[^'"])++)""", re.DOTALL)


def read(analysis: Analysis, source: str, stdin: str | None) -> str:
    if len(source) > MOST_SOURCE:
        raise TooComplexError
    hidden: list[str] = []
    masked = mask(source, hidden)
    if not masked.strip():
        return ""
    tree = Parser(_LANGUAGE).parse(f"{masked}\n".encode()).root_node
    if tree.has_error:
        read_roughly(analysis, source)
    return _Script(analysis, hidden).value(tree, stdin)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace").strip()


def _innermost(node: Node) -> Node:
    """The grammar wraps each value in a dozen levels of precedence."""
    while node.child_count == 1 and node.children[0].is_named and node.type != "command":
        node = node.children[0]
    return node


def _variable_key(name: str) -> str:
    """Environment variables are kept in capitals, apart from the shell's own."""
    scope, _, bare = name.strip("${}").rpartition(":")
    return bare.upper() if scope.lower() == "env" or bare.lower() in ("home", "pwd") else f"${bare.lower()}"


class _Script:
    def __init__(self, analysis: Analysis, hidden: list[str]) -> None:
        self._analysis, self._hidden = analysis, hidden

    def value(self, node: Node, stdin: str | None = None) -> str:
        """Judges everything in the node, and returns what it yields."""
        analysis, node = self._analysis, _innermost(node)
        parts = node.named_children
        match node.type:
            case "command":
                return self._command(node, stdin)
            case "pipeline_chain":
                for part in parts:
                    if part.type in ("redirections", "redirection"):
                        self._redirect(part, stdin or "")
                    else:
                        stdin = self.value(part, stdin)
                return stdin or ""
            case "statement_list" | "pipeline" | "program":
                outputs = []
                for part in parts:
                    if part.type != "pipeline_chain_tail":
                        outputs.append(self.value(part, stdin))
                    if node.type != "pipeline" or _text(part) == "||":
                        analysis.end_statement()
                return "\n".join(output for output in outputs if output)
            case "empty_statement":
                return ""
            case "assignment_expression" if len(parts) == 3:
                value, target = self.value(parts[2]), _innermost(parts[0])
                if target.type == "variable":
                    analysis.assign(
                        _variable_key(_text(target)), value if _text(parts[1]) == "=" else UNKNOWN
                    )
                elif not _text(target).lower().endswith("putencoding"):  # Agents set these before a command.
                    self.value(target)
                    analysis.note(rules.OPAQUE_CODE, _text(parts[0]))
                return ""
            case "foreach_statement" if len(parts) == 3:
                for item in self.value(parts[1]).split(LIST):
                    with analysis.branch():
                        analysis.assign(_variable_key(_text(parts[0])), item)
                        self.value(parts[2])
                return UNKNOWN
            case "statement_block" | "script_block_expression":
                with analysis.branch():
                    return derived(*(self.value(part) for part in parts))
            case "parenthesized_expression" | "sub_expression" | "array_expression":
                return "".join(self.value(part) for part in parts)
            case "array_literal_expression":
                return LIST.join(self.value(part) for part in parts)
            case "additive_expression" if any(part.type == "+" for part in node.children):
                return "".join(self.value(part) for part in parts)
            case "variable" | "braced_variable":
                return self._variable(_text(node))
            case "member_access" if parts:
                owner = self.value(parts[0])
                return owner if _text(parts[-1]).lower() in _PATH_PROPERTIES else derived(owner)
            case "invokation_expression" if len(parts) >= 3:
                is_static = parts[0].type == "type_literal"
                owner = _text(parts[0]) if is_static else self.value(parts[0])
                arguments = [self.value(part) for part in _arguments(parts[-1])]
                return call_method(analysis, owner, _text(parts[1]), arguments, is_static=is_static)
            case "verbatim_here_string_characters":
                return _text(node)[3:-3]
            case "expandable_here_string_literal":
                return self._expand(_text(node)[3:-3])
            case "expandable_string_literal":
                return self._expand(_text(node)[1:-1].replace('""', '"'))
        return derived(*(self.value(part) for part in parts)) if parts else self._word(_text(node))

    def _command(self, node: Node, stdin: str | None) -> str:
        analysis, words, redirects = self._analysis, list[str](), list[Node]()
        if stdin is not None:
            analysis.variables["$_"] = analysis.variables["$psitem"] = stdin
        elements = [
            element
            for part in node.named_children
            if part.type != "command_invokation_operator"
            for element in (part.named_children if part.type == "command_elements" else [part])
        ]
        for element in elements:
            text = _text(element)
            if element.type == "redirection":
                redirects.append(element)
            elif element.type == "stop_parsing":
                words += text.split()[1:]
            elif text.startswith(",") and words:
                words[-1] += LIST + "".join(map(self.value, _innermost(element).named_children))
            elif element.type == "argument_list" and words and (member := element.prev_sibling):
                # Among a command's arguments, the grammar parts a method from its own arguments.
                owner, method = _text(member).partition("::")[0], re.split(r"[.:]", _text(member))[-1]
                arguments = [self.value(part) for part in _arguments(element)]
                is_static = owner.startswith("[")
                words[-1] = call_method(
                    analysis, owner if is_static else words[-1], method, arguments, is_static=is_static
                )
            elif element.type != "command_argument_sep":
                value = self.value(element)
                if not words and _innermost(element).type == "script_block_expression":
                    return value
                words.append(value)
        start = analysis.directories
        output = analysis.run(words, stdin)
        with analysis.back_in(start):
            for redirect in redirects:
                self._redirect(redirect, output)
        return output

    def _redirect(self, node: Node, contents: str) -> None:
        if node.type == "redirected_file_name":
            self._analysis.write(self.value(node.named_children[-1]), contents)
        for part in node.named_children if node.type.startswith("redirection") else ():
            self._redirect(part, contents)

    def _variable(self, name: str) -> str:
        key = _variable_key(name)
        if key.startswith("$"):
            return _CONSTANTS.get(key[1:]) or self._analysis.variables.get(key, UNKNOWN)
        return self._analysis.variable(key)

    def _word(self, text: str) -> str:
        if (found := PLACEHOLDER.fullmatch(text)) and int(found[1]) < len(self._hidden):
            text = self._hidden[int(found[1])]
        return "".join(
            piece[1].replace("''", "'") if piece[1] is not None else self._expand(piece[2] or piece[3] or "")
            for piece in _PIECE.finditer(text)
        )

    def _expand(self, text: str) -> str:
        def expand(found: re.Match[str]) -> str:
            if found[1]:
                return {"n": "\n", "t": "\t", "r": ""}.get(found[1], found[1]) if " " in text else found[1]
            if found[2] is not None:
                return self._analysis.script(found[2], Shell.POWERSHELL)
            return self._variable(found[3] or found[4] or "")

        return re.sub(_EXPANSION, expand, text, flags=re.DOTALL)


def _arguments(node: Node) -> Iterator[Node]:
    for part in node.named_children:
        yield from _arguments(part) if part.type == "argument_expression_list" else [part]
