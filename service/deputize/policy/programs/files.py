"""Programs that read, write, copy and remove the files named in their arguments."""

import re
from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.inquiry import Call, Inquiry, Program
from deputize.policy.words import SOME, UNKNOWN, Options, derived, last_part, names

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


def _reader(inquiry: Inquiry, call: Call) -> str | None:
    options = Options.parse(call.arguments, _READERS[call.name])
    files, outputs = options.operands, options.values("-o --output") if call.name != "column" else []
    if call.name in ("uniq", "xxd"):
        files, outputs = files[:1], files[1:]
    for path in (*files, *options.values("--files0-from --from-file --to-file")):
        inquiry.read(path)
    for path in outputs:
        inquiry.write(path, derived(call.stdin))
    if options.values("--compress-program --pager"):
        inquiry.note(rules.RUNS_ANOTHER)
    if files and files != ["-"]:
        return derived(call.stdin, *files, *(inquiry.contents(path) for path in files))
    return call.stdin if call.name in _PASSES_LINES_ON else None


def _lister(inquiry: Inquiry, call: Call) -> str | None:
    options = Options.parse(call.arguments, _LISTERS[call.name])
    for path in options.operands or ["."]:
        inquiry.look(path)
    for path in options.values("-o"):
        inquiry.write(path)
    if call.name in ("ls", "realpath"):
        return "\n".join(options.operands) or SOME
    return None


def _writer(inquiry: Inquiry, call: Call) -> str | None:
    for path in Options.parse(call.arguments, _WRITERS[call.name]).operands:
        inquiry.write(path, call.stdin or UNKNOWN)
    return call.stdin


def remove(inquiry: Inquiry, paths: Sequence[str], *, is_recursive: bool) -> None:
    # Removing whatever a search finds is a recursive delete by other means.
    if is_recursive or any(SOME in path or "**" in path for path in paths):
        inquiry.note(rules.RECURSIVE_DELETE)
    for path in paths:
        inquiry.write(path)


def _rm(inquiry: Inquiry, call: Call) -> None:
    options = Options.parse(call.arguments)
    remove(inquiry, options.operands, is_recursive=options.has("-r -R --recursive"))


def transfer(inquiry: Inquiry, sources: Sequence[str], target: str, *, moves: bool = False) -> None:
    is_folder = len(sources) > 1 or target.endswith(("/", "\\")) or inquiry.is_directory(target)
    for source in sources:
        inquiry.read(source)
        contents = inquiry.contents(source) or derived(source)
        name = last_part(source)
        destination = f"{target}/{name}" if is_folder and name != ".." else target
        inquiry.write(destination, contents)
        if inquiry.is_directory(source):
            inquiry.write_under(destination)
        if moves:
            inquiry.write(source)
            if any(path and inquiry.places.holds_context(path) for path in inquiry.locate(source)):
                inquiry.note(rules.WRITE_CONTEXT, source)
    if not sources:
        inquiry.write(target)


def _copy(inquiry: Inquiry, call: Call) -> None:
    valued = "-t --target-directory -S --suffix" + (" -m -o -g" if call.name == "install" else "")
    options = Options.parse(call.arguments, valued)
    paths = [*options.operands, *(f"{folder}/" for folder in options.values("-t --target-directory"))]
    if call.name == "ln" and len(paths) == 1:
        paths.append(".")
    if call.name == "ln" and paths:
        link(inquiry, paths[:-1], paths[-1], is_symbolic=options.has("-s --symbolic"))
    elif paths:
        transfer(inquiry, paths[:-1], paths[-1], moves=call.name == "mv")


def link(inquiry: Inquiry, sources: Sequence[str], name: str, *, is_symbolic: bool) -> None:
    """A link is a way to write its source later in the same command, before we can see it on disk."""
    is_folder = inquiry.is_directory(name)
    for source in sources:
        inquiry.write(f"{name}/{last_part(source)}" if is_folder else name)
        with inquiry.subshell():
            if is_symbolic:
                inquiry.change_directory(name if is_folder else f"{name}/..")
            inquiry.read(source)
            for path in inquiry.locate(source):
                inquiry.note(inquiry.places.writing(path) if path else rules.WRITE_UNKNOWN, source)


def _sync(inquiry: Inquiry, call: Call) -> None:
    options = Options.parse(
        call.arguments, "-P -i -o" if call.name == "scp" else "-e --rsh --exclude --include"
    )
    if any(flag.startswith(("--del", "--remove")) for flag, _ in options.flags):
        inquiry.note(rules.RECURSIVE_DELETE)
    remote = [word for word in options.operands if re.match(r"[^/\\]{2,}:", word)]
    if remote or options.has("-e --rsh"):
        inquiry.note(rules.REMOTE)
    local = [word for word in options.operands if word not in remote]
    if local and options.operands[-1] == local[-1]:
        transfer(inquiry, local[:-1], local[-1])
    for path in local[:-1] if options.operands[-1:] == local[-1:] else local:
        inquiry.read(path)


def _change_mode(inquiry: Inquiry, call: Call) -> None:
    operands = [word for word in call.arguments if not re.fullmatch(r"-[Rcfvh]+|--.*", word)]
    for path in operands[1:]:
        inquiry.write(path, inquiry.contents(path) or UNKNOWN)


def _dd(inquiry: Inquiry, call: Call) -> None:
    for word in call.arguments:
        if word.startswith("if="):
            inquiry.read(word[3:])
        elif word.startswith("of="):
            inquiry.write(word[3:], derived(call.stdin))


def _tar(inquiry: Inquiry, call: Call) -> None:
    first, *rest = call.arguments or ["-t"]
    arguments = [first if first.startswith("-") else f"-{first}", *rest]
    options = Options.parse(arguments, "-f --file -C --directory --exclude -I -T --strip-components")
    if options.has("-I --use-compress-program --to-command --checkpoint-action -P --absolute-names"):
        inquiry.note(rules.RUNS_ANOTHER)
    if options.has("--remove-files"):
        inquiry.note(rules.RECURSIVE_DELETE)
    packs = options.has("-c -r -u --create --append --update")
    archives = [path for path in options.values("-f --file") if path != "-"]
    for path in archives:
        inquiry.write(path) if packs else inquiry.read(path)
    contents = derived(call.stdin, *map(inquiry.contents, archives))
    with inquiry.subshell():
        for directory in options.values("-C --directory"):
            inquiry.change_directory(directory)
        for path in options.operands:
            inquiry.read(path)
        if options.has("-x --extract --get") and not options.has("-O --to-stdout"):
            inquiry.write_under(".", contents)


def _zip(inquiry: Inquiry, call: Call) -> None:
    options = Options.parse(call.arguments, "-d -x")
    for path in options.operands[call.name == "zip" :]:
        inquiry.read(path)
    if call.name == "zip":
        for path in options.operands[:1]:
            inquiry.write(path)
        if options.has("-m"):
            remove(inquiry, options.operands[1:], is_recursive=options.has("-r"))
    elif not options.has("-l -p -t -v -Z"):
        contents = derived(*map(inquiry.contents, options.operands))
        inquiry.write_under([".", *options.values("-d")][-1], contents)


def _compress(inquiry: Inquiry, call: Call) -> None:
    options = Options.parse(call.arguments)
    for path in options.operands:
        inquiry.read(path)
        if not options.has("-c --stdout -l -t"):
            inquiry.write(path)
            inquiry.note(rules.GENERATE)


def check_diff(inquiry: Inquiry, diff: str | None) -> None:
    for path in _DIFFED.findall(diff or ""):
        inquiry.write(path.strip())


def _patch(inquiry: Inquiry, call: Call) -> None:
    options = Options.parse(call.arguments, "-p -i -o -d --input --output --directory")
    for path in (*options.values("-i --input"), *options.operands):
        inquiry.read(path)
    if options.has("--dry-run"):
        return
    with inquiry.subshell():
        for directory in options.values("-d --directory"):
            inquiry.change_directory(directory)
        named = [*options.values("-o --output"), *options.operands[:1]]
        for path in named:
            inquiry.write(path)
        if not named and _DIFFED.search(call.stdin or ""):
            check_diff(inquiry, call.stdin)
        elif not named:
            inquiry.write_under(".")


def _apply_patch(inquiry: Inquiry, call: Call) -> None:
    """Codex's own editor, which it also calls through the shell."""
    for path in _PATCHED.findall("\n".join([call.stdin or "", *call.arguments])) or [UNKNOWN]:
        inquiry.write(path)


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
    "dd": _dd,
    "tar": _tar,
    "patch": _patch,
    "apply_patch": _apply_patch,
}
