"""Downloaders. What they fetch is marked, so that running it later can be refused."""

from collections.abc import Sequence

from deputize.policy import rules
from deputize.policy.analysis import Analysis, Call, Program
from deputize.policy.programs.services import is_own_server
from deputize.policy.programs.tools import asks_about_itself
from deputize.policy.words import FETCHED, Options, last_part

_CURL_WRITES = "-o --output -D --dump-header -c --cookie-jar --trace --stderr"
_CURL_READS = "-T --upload-file -K --config"
_CURL_SENDS = "-d --data --data-binary --data-urlencode --json -F --form -H --header"
_CURL_OTHERS = (
    "-X --request -u --user -A -e -m --max-time -w --retry --output-dir --proto -x --connect-timeout "
    "--retry-delay --data-raw --write-out"
)
_GOES_ELSEWHERE = (
    "-x --proxy --preproxy --socks5 --resolve --connect-to --unix-socket --abstract-unix-socket -K --config "
    "--url"
)


def _file_names(urls: Sequence[str], folders: Sequence[str]) -> list[str]:
    return [f"{['.', *folders][-1]}/{last_part(url.partition('?')[0])}" for url in urls]


def _curl(analysis: Analysis, call: Call) -> str | None:
    if asks_about_itself(call):
        return None
    options = Options.parse(call.arguments, f"{_CURL_WRITES} {_CURL_READS} {_CURL_SENDS} {_CURL_OTHERS}")
    sent = (value.partition("@")[2].partition(";")[0] for value in options.values(_CURL_SENDS))
    local = (url[7:] for url in options.operands if url.startswith("file://"))
    saved = options.values(_CURL_WRITES)
    if options.has("-O --remote-name"):
        saved += _file_names(options.operands, options.values("--output-dir"))
    return download(
        analysis,
        [*options.values(_CURL_READS), *filter(None, sent), *local],
        saved,
        [] if options.has(_GOES_ELSEWHERE) else options.operands,
    )


def _wget(analysis: Analysis, call: Call) -> str | None:
    if asks_about_itself(call):
        return None
    reads, writes = "-i --input-file --post-file --body-file", "-O --output-document"
    options = Options.parse(call.arguments, f"{reads} {writes} -P --directory-prefix -o -T -t --header")
    saved = options.values(writes) or _file_names(options.operands, options.values("-P --directory-prefix"))
    return download(
        analysis,
        options.values(reads),
        [*([] if options.has("--spider") else saved), *options.values("-o")],
        [] if options.has("-i --input-file -e --execute -r -H") else options.operands,
    )


def download(analysis: Analysis, sent: Sequence[str], saved: Sequence[str], urls: Sequence[str] = ()) -> str:
    is_own = urls and all(is_own_server(analysis, url) for url in urls)
    analysis.note(rules.OWN_SERVER if is_own else rules.NETWORK)
    for path in sent:
        analysis.read(path)
    for path in saved:
        if path != "-":
            analysis.write(path, FETCHED)
    return FETCHED


PROGRAMS: dict[str, Program] = {"curl": _curl, "wget": _wget}
