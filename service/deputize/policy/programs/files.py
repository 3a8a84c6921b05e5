"""Programs that read, write, copy and remove the files named in their arguments."""

import re
from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.programs.cleanup import delete_trees
from deputize.policy.searches import Selection
from deputize.policy.words import SECRET_LINES, SOME, UNKNOWN, Options, derived, last_part, names

# Each reader, with its flags that take a value which is not a file.
_READERS = {
    **dict.fromkeys(
        names("cat tac rev wc nl zcat bat less more md5sum sha1sum sha256sum sha512sum cksum"), ""
    ),
    **dict.fromkeys(names("cmp comm strings hexdump expand unexpand md5 readelf nm objdump ldd otool"), ""),
    **dict.fromkeys(("head", "tail"), "-n -c --lines --bytes"),
    **dict.fromkeys(("cut", "paste", "join", "fold", "fmt"), "-d -f -b -w --delimiter --fields"),
    **dict.fromkeys(("base64", "base32", "shuf", "iconv"), "-w -n -f -t -o --output"),
    "column": "-s -c -o",
    "diff": "-U -C -x -I --exclude --label",
    "od": "-A -t -j -N",
    "shasum": "-a",
    "sort": "-k -t -S -T -o --output --key --field-separator --compress-program",
    "uniq": "-f -s -w",
    "xxd": "-l -s -c -g",
}
_PASSES_LINES_ON = names("cat head tail sort uniq tac shuf")
_LISTERS = {
    **dict.fromkeys(names("ls eza exa lsd vdir"), "-I --ignore -w"),
    **dict.fromkeys(names("file realpath readlink cloc tokei"), "--relative-to"),
    "stat": "-c -f --format --printf",
    "du": "-d --max-depth --exclude",
    "tree": "-L -I -P -o",
}
# Each writer, with its flags that take a value.
_WRITERS = {
    "touch": "-d -t -r --date --reference",
    "mkdir": "-m --mode",
    "truncate": "-s -r --size --reference",
    "shred": "-n -s",
    **dict.fromkeys(names("tee sponge rmdir unlink mkfifo dos2unix unix2dos"), ""),
}
_PATCHED = re.compile(r"^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): )(.+?)\s*$", re.MULTILINE)
_DIFFED = re.compile(r"^\+\+\+ (?:b/)?([^\t\n]+)", re.MULTILINE)


def _reader(analysis: Analysis, call: Call) -> str | None:
    options = Options.parse(call.arguments, _READERS[call.name])
    files, outputs = options.operands, options.values("-o --output") if call.name != "column" else []
    if call.name in ("uniq", "xxd"):
        files, outputs = files[:1], files[1:]
    for path in (*files, *options.values("--files0-from --from-file --to-file")):
        (analysis.read if re.fullmatch(r"wc|cmp|md5|\w+sum", call.name) else analysis.show)(path)
    if call.name == "wc" and call.stdin == SECRET_LINES:
        analysis.filter_secrets(lambda line: False)
    for path in outputs:
        analysis.write(path, derived(call.stdin))
    if options.values("--compress-program --pager"):
        analysis.note(rules.RUNS_ANOTHER)
    if files and files != ["-"]:
        return derived(call.stdin, *files, *(analysis.contents(path) for path in files))
    return call.stdin if call.name in _PASSES_LINES_ON else None


def _lister(analysis: Analysis, call: Call) -> str | None:
    options = Options.parse(call.arguments, _LISTERS[call.name])
    for path in options.operands or ["."]:
        analysis.look(path)
    for path in options.values("-o"):
        analysis.write(path)
    if call.name in ("ls", "realpath"):
        depth = None if options.has("-R") else 1
        analysis.listed_secrets = Selection(takes_hidden=options.has("-a -A"), depth=depth).secret_files
        return "\n".join(options.operands) or SOME
    return None


def _writer(analysis: Analysis, call: Call) -> str | None:
    for path in Options.parse(call.arguments, _WRITERS[call.name]).operands:
        analysis.make_folder(path) if call.name == "mkdir" else analysis.write(path, call.stdin or UNKNOWN)
    return UNKNOWN if call.stdin == SECRET_LINES else call.stdin  # No later filter cleans the file.


def remove(analysis: Analysis, paths: Sequence[str], *, is_recursive: bool) -> None:
    # Removing whatever a search finds is a recursive delete by other means.
    if is_recursive or any(SOME in path or "**" in path for path in paths):
        delete_trees(analysis, paths)
    else:
        for path in paths:
            analysis.write(path)


def _mktemp(analysis: Analysis, call: Call) -> str:
    options = Options.parse(call.arguments, "-p --suffix")
    template, folders = [*options.operands, "tmp"][0], options.values("-p --tmpdir")
    if not options.operands or options.has("-t -p --tmpdir"):
        template = f"{[analysis.variable('TMPDIR'), *folders][-1]}/{template}"
    path = f"{template}.{len(analysis.written)}"
    analysis.write(path)
    return path


def _rm(analysis: Analysis, call: Call) -> None:
    options = Options.parse(call.arguments)
    remove(analysis, options.operands, is_recursive=options.has("-r -R --recursive"))


def transfer(analysis: Analysis, sources: Sequence[str], target: str, *, moves: bool = False) -> None:
    is_folder = len(sources) > 1 or target.endswith(("/", "\\")) or analysis.is_directory(target)
    for source in sources:
        analysis.read(source)
        contents = analysis.contents(source) or derived(source)
        name = last_part(source)
        destination = f"{target}/{name}" if is_folder and name != ".." else target
        analysis.write(destination, contents)
        if analysis.is_directory(source):
            analysis.write_under(destination)
        if moves:
            analysis.write(source)
            analysis.has_moved |= not analysis.is_temporary(source)
            if any(path and analysis.boundaries.holds_context(path) for path in analysis.locate(source)):
                analysis.note(rules.WRITE_CONTEXT, source)
    if not sources:
        analysis.write(target)


def _copy(analysis: Analysis, call: Call) -> None:
    valued = "-t --target-directory -S --suffix" + (" -m -o -g" if call.name == "install" else "")
    options = Options.parse(call.arguments, valued)
    paths = [*options.operands, *(f"{folder}/" for folder in options.values("-t --target-directory"))]
    if call.name == "ln" and len(paths) == 1:
        paths.append(".")
    if call.name == "ln" and paths:
        link(analysis, paths[:-1], paths[-1], is_symbolic=options.has("-s --symbolic"))
    elif paths:
        transfer(analysis, paths[:-1], paths[-1], moves=call.name == "mv")


def link(analysis: Analysis, sources: Sequence[str], name: str, *, is_symbolic: bool) -> None:
    """A link is a way to write its source later in the same command, before we can see it on disk."""
    is_folder = analysis.is_directory(name)
    for source in sources:
        analysis.write(f"{name}/{last_part(source)}" if is_folder else name)
        analysis.has_moved = True
        with analysis.subshell():
            if is_symbolic:
                analysis.change_directory(name if is_folder else f"{name}/..")
            analysis.read(source)
            for path in analysis.locate(source):
                analysis.note(analysis.boundaries.writing(path) if path else rules.WRITE_UNKNOWN, source)


def _sync(analysis: Analysis, call: Call) -> None:
    options = Options.parse(
        call.arguments, "-P -i -o" if call.name == "scp" else "-e --rsh --exclude --include"
    )
    if any(flag.startswith(("--del", "--remove")) for flag, _ in options.flags):
        analysis.note(rules.RECURSIVE_DELETE)
    remote = [word for word in options.operands if re.match(r"[^/\\]{2,}:", word)]
    if remote or options.has("-e --rsh"):
        analysis.note(rules.REMOTE)
    local = [word for word in options.operands if word not in remote]
    if local and options.operands[-1] == local[-1]:
        transfer(analysis, local[:-1], local[-1])
    for path in local[:-1] if options.operands[-1:] == local[-1:] else local:
        analysis.read(path)


def _change_mode(analysis: Analysis, call: Call) -> None:
    operands = [word for word in call.arguments if not re.fullmatch(r"-[Rcfvh]+|--.*", word)]
    for path in operands[1:]:
        analysis.write(path, analysis.contents(path) or UNKNOWN)


def _dd(analysis: Analysis, call: Call) -> None:
    for word in call.arguments:
        if word.startswith("if="):
            analysis.read(word[3:])
        elif word.startswith("of="):
            analysis.write(word[3:], derived(call.stdin))


def _tar(analysis: Analysis, call: Call) -> None:
    first, *rest = call.arguments or ["-t"]
    arguments = [first if first.startswith("-") else f"-{first}", *rest]
    options = Options.parse(arguments, "-f --file -C --directory --exclude -I -T --strip-components")
    if options.has("-I --use-compress-program --to-command --checkpoint-action -P --absolute-names"):
        analysis.note(rules.RUNS_ANOTHER)
    if options.has("--remove-files"):
        analysis.note(rules.RECURSIVE_DELETE)
    packs = options.has("-c -r -u --create --append --update")
    archives = [path for path in options.values("-f --file") if path != "-"]
    for path in archives:
        analysis.write(path) if packs else analysis.read(path)
    contents = derived(call.stdin, *map(analysis.contents, archives))
    with analysis.subshell():
        for directory in options.values("-C --directory"):
            analysis.change_directory(directory)
        for path in options.operands:
            analysis.read(path)
        if options.has("-x --extract --get") and not options.has("-O --to-stdout"):
            analysis.write_under(".", contents)


def _zip(analysis: Analysis, call: Call) -> None:
    options = Options.parse(call.arguments, "-d -x")
    for path in options.operands[call.name == "zip" :]:
        analysis.read(path)
    if call.name == "zip":
        for path in options.operands[:1]:
            analysis.write(path)
        if options.has("-m"):
            remove(analysis, options.operands[1:], is_recursive=options.has("-r"))
    elif not options.has("-l -p -t -v -Z"):
        contents = derived(*map(analysis.contents, options.operands))
        analysis.write_under([".", *options.values("-d")][-1], contents)


def _compress(analysis: Analysis, call: Call) -> None:
    options = Options.parse(call.arguments)
    for path in options.operands:
        analysis.read(path)
        if not options.has("-c --stdout -l -t"):
            analysis.write(path)
            analysis.note(rules.GENERATE)


def check_diff(analysis: Analysis, diff: str | None) -> None:
    for path in _DIFFED.findall(diff or ""):
        analysis.write(path.strip())


def _patch(analysis: Analysis, call: Call) -> None:
    options = Options.parse(call.arguments, "-p -i -o -d --input --output --directory")
    for path in (*options.values("-i --input"), *options.operands):
        analysis.read(path)
    if options.has("--dry-run"):
        return
    with analysis.subshell():
        for directory in options.values("-d --directory"):
            analysis.change_directory(directory)
        named = [*options.values("-o --output"), *options.operands[:1]]
        for path in named:
            analysis.write(path)
        if not named and _DIFFED.search(call.stdin or ""):
            check_diff(analysis, call.stdin)
        elif not named:
            analysis.write_under(".")


def _apply_patch(analysis: Analysis, call: Call) -> None:
    """Codex's own editor, which it also calls through the shell."""
    for path in _PATCHED.findall("\n".join([call.stdin or "", *call.arguments])) or [UNKNOWN]:
        analysis.write(path)


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(_READERS, _reader),
    **dict.fromkeys(_LISTERS, _lister),
    **dict.fromkeys(_WRITERS, _writer),
    **dict.fromkeys(names("cp mv ln install"), _copy),
    **dict.fromkeys(names("rsync scp"), _sync),
    **dict.fromkeys(names("chmod chown chgrp"), _change_mode),
    **dict.fromkeys(names("zip unzip"), _zip),
    **dict.fromkeys(names("gzip gunzip bzip2 bunzip2 xz unxz zstd"), _compress),
    "rm": _rm,
    "mktemp": _mktemp,
    "dd": _dd,
    "tar": _tar,
    "patch": _patch,
    "apply_patch": _apply_patch,
}
