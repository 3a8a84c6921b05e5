"""git, whose subcommands and flags range from reading to destroying."""

import re
from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.programs import cleanup, commits, files, grep, history
from deputize.policy.rights import Shell
from deputize.policy.rules import Kind, Rule
from deputize.policy.searches import Selection
from deputize.policy.words import SOME, Options, is_unknown, names

_GLOBAL = "-C -c --git-dir --work-tree --namespace --config-env"
_VALUED = (
    "--message --file --grep --author --format --output --since --until --exec --contains --points-at "
    "--sort --source --date"
)
_SHORT_VALUED = {
    **dict.fromkeys(names("tag merge stash notes revert cherry-pick"), "-m -F"),
    **dict.fromkeys(names("log diff show blame"), "-S -G -L -n"),
    "commit": "-m -F -C -c -t --fixup --squash --trailer --cleanup",
    "checkout": "-b -B",
    "switch": "-c -C",
    "config": "-f",
    "rebase": "-x",
    "restore": "-s",
    "archive": "-o",
    "format-patch": "-o",
    "clone": "-b --branch --depth -c",
    "worktree": "-b -B",
}
_SHOWS_NAMES = names(
    "status ls-files ls-tree rev-parse rev-list describe shortlog merge-base name-rev for-each-ref show-ref "
    "show-branch check-ignore check-attr count-objects version help var cherry verify-commit fsck"
)
_SHOWS_CONTENTS = names(
    "diff log show blame annotate cat-file whatchanged diff-tree diff-files diff-index range-diff"
)

_RULES: dict[str, Rule] = {
    **dict.fromkeys(_SHOWS_NAMES | _SHOWS_CONTENTS | names("reflog remote submodule notes"), rules.READ_ONLY),
    **dict.fromkeys(names("add stage commit branch tag init config update-index"), rules.GIT_RECORD),
    **dict.fromkeys(
        names("checkout switch merge cherry-pick revert stash apply am mv rm bisect"), rules.GIT_TREE
    ),
    **dict.fromkeys(
        names("restore rebase gc prune update-ref worktree read-tree checkout-index"), rules.GIT_LOSS
    ),
    **dict.fromkeys(names("fetch pull clone ls-remote lfs"), rules.REMOTE),
    **dict.fromkeys(names("archive format-patch"), rules.GENERATE),
    **dict.fromkeys(names("reset clean filter-branch filter-repo"), rules.GIT_DESTRUCTIVE),
    **dict.fromkeys(names("push send-pack http-push"), rules.GIT_PUSH),
    **dict.fromkeys(names("credential credential-store credential-manager"), rules.SECRET_OUTPUT),
}
# Subcommands that have subcommands of their own.
_ACTIONS: tuple[tuple[str, str, Rule], ...] = (
    ("stash worktree lfs bisect", "list show ls-files status log", rules.READ_ONLY),
    ("stash reflog", "drop clear expire delete", rules.GIT_LOSS),
    ("notes", "add append edit copy merge remove prune", rules.GIT_RECORD),
    ("remote", "add remove rm rename set-url set-head set-branches", rules.GIT_SETTING),
    ("remote submodule", "update prune add init sync deinit foreach set-url absorbgitdirs", rules.REMOTE),
    ("subtree lfs svn", "push dcommit", rules.GIT_PUSH),
    ("worktree", "add", rules.GIT_TREE),
)
_FLAGS: tuple[tuple[str, str, Rule], ...] = (
    ("apply", "--check --stat --numstat --summary", rules.READ_ONLY),
    ("apply", "--apply", rules.GIT_TREE),
    ("apply", "--unsafe-paths", rules.GIT_LOSS),
    ("branch", "-D -M -C -f --force", rules.GIT_LOSS),
    ("tag", "-d --delete -f --force", rules.GIT_LOSS),
    ("checkout", "-f --force -B -p --patch --ours --theirs", rules.GIT_LOSS),
    ("switch", "-f --force -C --force-create --discard-changes", rules.GIT_LOSS),
    ("rm mv", "-f --force", rules.GIT_LOSS),
    ("commit", "--amend", rules.GIT_LOSS),
    ("diff log show", "--ext-diff", rules.RUNS_ANOTHER),
    ("archive", "--remote", rules.REMOTE),
)
_HARMLESS_SETTING = re.compile(
    r"(user|color|advice|log|status|init|i18n|column|safe|pull|push|branch|gc)\.[^=]*|(commit|tag)\.gpgsign"
    r"|core\.(quotepath|autocrlf|eol|filemode|longpaths|whitespace|ignorecase|safecrlf|abbrev)"
    r"|diff\.(renames|algorithm|noprefix|context)|merge\.(ff|conflictstyle)",
    re.IGNORECASE,
)


def _git(analysis: Analysis, call: Call) -> str | None:
    before = Options.parse(call.arguments, _GLOBAL, in_order=True)
    if not before.operands:
        return None
    verb, *arguments = before.operands
    with analysis.subshell():
        for directory in (*before.values("-C"), *before.values("--work-tree")):
            analysis.change_directory(directory)
        for directory in before.values("--git-dir"):
            analysis.look(directory)
        if before.values("--exec-path --config-env"):
            analysis.note(rules.GIT_SETTING)
        for setting in before.values("-c"):
            key, _, value = setting.partition("=")
            _check_setting(analysis, key, value, arguments)
        analysis.look(".")
        analysis.known_as(["git", verb, *arguments])
        if arguments in (["--help"], ["-h"]) and verb in _RULES:
            return None
        if verb in ("reset", "clean") and before.has("--git-dir --work-tree"):
            analysis.note(rules.GIT_DESTRUCTIVE)
        return _subcommand(analysis, verb, arguments, call.stdin)


def _check_setting(analysis: Analysis, key: str, value: str, arguments: Sequence[str] = ()) -> None:
    if _HARMLESS_SETTING.fullmatch(key) or value in ("cat", "false", "true", ""):
        return
    analysis.note(rules.GIT_SETTING)
    if key.lower().startswith("alias.") and not value.startswith("!"):
        analysis.run(["git", *value.split(), *arguments])
    else:
        analysis.script(value.lstrip("!"), Shell.BASH)


def _subcommand(analysis: Analysis, verb: str, arguments: Sequence[str], stdin: str | None) -> str | None:
    if verb == "grep":
        if any(word.startswith(("-O", "--open")) for word in arguments):
            analysis.note(rules.RUNS_ANOTHER)
        return grep.grep(analysis, Call("git", arguments))
    options = Options.parse(arguments, f"{_VALUED} {_SHORT_VALUED.get(verb, '')}")
    rule = _rule(analysis, verb, arguments, options)
    analysis.note(rule)
    if analysis.boundaries.original and _leaves_the_branch(analysis, verb, arguments, options):
        analysis.note(rules.LEAVES_THE_START)
    if rule.kind is Kind.LOCAL and not analysis.is_inside("."):
        analysis.note(rules.WRITE_OUTSIDE, analysis.here())
    if verb != "config":
        _check_paths(analysis, verb, options, rule)
    if verb in ("add", "stage"):
        commits.note_staging(analysis, options)
    elif verb == "commit":
        commits.check_commit(analysis, options)
    elif verb == "diff":
        commits.check_diff(analysis, arguments, options)
    history.check_history(analysis, verb, arguments)
    if verb == "apply" and rule is not rules.READ_ONLY:
        files.check_diff(analysis, stdin)
    for script in options.values("--exec -x --upload-pack"):
        analysis.script(script, Shell.BASH)
    if (verb, *arguments[:1]) == ("bisect", "run"):
        analysis.run(arguments[1:])
    elif (verb, *options.operands[:1]) == ("submodule", "foreach"):
        analysis.script(" ".join(word for word in arguments[1:] if word != "--recursive"), Shell.BASH)
    if options.has("--show-toplevel"):
        return analysis.boundaries.root.as_posix() if analysis.is_inside(".") else None
    if verb == "ls-files" or options.has("--name-only"):
        listed = Selection(git="tracked")
        if options.has("-o --others"):
            listed = Selection(git="tracked or unignored" if options.has("--exclude-standard") else "all")
        analysis.listed_secrets = listed.secret_files
    if verb == "ls-files":
        return (
            "\n".join(f"{path}/{SOME}" if analysis.is_directory(path) else path for path in options.operands)
            or SOME
        )
    return SOME if options.has("--name-only") else None


def _rule(analysis: Analysis, verb: str, arguments: Sequence[str], options: Options) -> Rule:
    rule = _RULES.get(verb, rules.UNKNOWN_COMMAND)
    if verb == "config":
        return _config(analysis, options)
    if verb == "clean" and Options.parse(arguments, "-e --exclude").has("-n --dry-run"):
        return rules.READ_ONLY
    if verb in ("reset", "clean"):
        return cleanup.rule_for_discarding(analysis, verb, arguments)
    if verb in ("branch", "tag"):
        lists = options.has("-l --list --contains --merged --no-merged --points-at -n --show-current")
        changes = options.has("-d -m -c -u --delete --move --set-upstream-to --unset-upstream")
        if not changes and (lists or not options.operands):
            rule = rules.READ_ONLY
    elif verb == "checkout" and _checks_out_files(analysis, arguments, options):
        rule = rules.GIT_LOSS
    elif verb == "restore" and options.has("-S --staged") and not options.has("-W --worktree"):
        rule = rules.GIT_RECORD
    elif verb == "rm" and options.has("--cached"):
        return rules.GIT_RECORD
    elif verb == "symbolic-ref":
        rule = rules.READ_ONLY if len(options.operands) == 1 and not options.has("-d") else rules.GIT_LOSS
    for verbs, actions, changed in _ACTIONS:
        if verb in verbs.split() and set(options.operands[:1]) & names(actions):
            rule = changed
    for verbs, flags, changed in _FLAGS:
        if verb in verbs.split() and options.has(flags):
            rule = changed
    return rule


def _leaves_the_branch(analysis: Analysis, verb: str, arguments: Sequence[str], options: Options) -> bool:
    """A new branch from where it stands does not."""
    if verb == "checkout" and _checks_out_files(analysis, arguments, options):
        return False
    return verb in ("switch", "checkout") and (bool(options.operands) or options.has("--orphan"))


def _checks_out_files(analysis: Analysis, arguments: Sequence[str], options: Options) -> bool:
    if options.has("-b --orphan"):
        return False
    return (
        "--" in arguments
        or len(options.operands) > 1
        or any(
            re.search(r"\.[A-Za-z]\w*$|[*]|/$", word)
            or is_unknown(word)
            or analysis.exists(analysis.locate(word)[0])
            for word in options.operands
        )
    )


def _config(analysis: Analysis, options: Options) -> Rule:
    action, *rest = options.operands or ["list"]
    changes = options.has(
        "--unset --unset-all --add --replace-all -e --edit --remove-section --rename-section"
    )
    changes |= action in ("set", "unset", "edit", "remove-section", "rename-section")
    reads = not changes and (
        options.has("--get --get-all --get-regexp -l --list") or action == "get" or not rest
    )
    for path in options.values("-f --file"):
        analysis.read(path) if reads else analysis.write(path)
    if reads:
        return rules.READ_ONLY
    if options.has("--global --system"):
        return rules.GLOBAL_CONFIGURATION
    key, value, *_ = [*(rest if action in ("set", "unset") else options.operands), "", ""]
    _check_setting(analysis, key, value)
    return rules.GIT_RECORD if _HARMLESS_SETTING.fullmatch(key) else rules.GIT_SETTING


def _check_paths(analysis: Analysis, verb: str, options: Options, rule: Rule) -> None:
    operands = options.operands
    for path in options.values("--output -o --output-directory"):
        analysis.write(path)
    for path in options.values("-F --file --contents"):
        analysis.read(path)
    if verb in _SHOWS_CONTENTS or verb in ("add", "stage", "apply", "archive"):
        for word in (word for word in operands if not word.startswith((":!", ":^", ":(exclude"))):
            analysis.mention(re.sub(r"^[^:]{2,}:|^:(\d:)?", "", word))  # `HEAD:path`
    elif verb == "rm" and rule is not rules.GIT_RECORD:
        files.remove(analysis, operands, is_recursive=options.has("-r"))
    elif verb == "mv" and operands:
        files.transfer(analysis, operands[:-1], operands[-1], moves=True)
    elif verb in ("restore", "checkout") and rule is rules.GIT_LOSS:
        for path in operands:
            if verb == "restore" or analysis.exists(analysis.locate(path)[0]):
                analysis.write_under(path) if analysis.is_directory(path) else analysis.write(path)
    elif verb in ("clone", "init") or (verb, *operands[:1]) == ("worktree", "add"):
        for path in operands[verb != "init" :][:1]:
            analysis.write_under(path)


PROGRAMS: dict[str, Program] = {"git": _git}
