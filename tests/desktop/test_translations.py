"""After changing any text, update the catalogue, fill in its empty translations, and compile it.

    cd desktop/deputize_desktop
    pyside6-lupdate -extensions py . -locations none -no-obsolete -ts translations/zh_CN.ts
    pyside6-lrelease translations/zh_CN.ts

The service's words are in `translations/zh_CN.service.json`, its errors in `zh_CN.errors.json`, and what
Doctor and Verify find in `zh_CN.checks.json`.
"""

import ast
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QTranslator

import deputize
from deputize.agents.registry import LISTED
from deputize.errors import ServiceOffError
from deputize.hosts.records import Check
from deputize.policy import rules
from deputize_desktop.language import TRANSLATIONS, speak
from deputize_desktop.service_text import explained, localised, reported
from deputize_desktop.wording import check_lines

SOURCE = TRANSLATIONS / "zh_CN.ts"


def messages(path):
    return {
        (context.findtext("name"), message.findtext("source")): message.findtext("translation")
        for context in ElementTree.parse(path).iter("context")
        for message in context.iter("message")
    }


def test_no_text_is_missing_or_stale(tmp_path):
    if not (lupdate := shutil.which("pyside6-lupdate", path=Path(sys.executable).parent)):
        pytest.skip("Qt's tools are not installed.")
    found = tmp_path / "found.ts"
    subprocess.run([lupdate, "-extensions", "py", TRANSLATIONS.parent, "-ts", found], check=True)

    assert messages(found).keys() == messages(SOURCE).keys()


def test_all_is_translated_with_its_placeholders_and_compiled(application):
    compiled = QTranslator()
    assert compiled.load(str(SOURCE.with_suffix(".qm")))

    for (context, english), chinese in messages(SOURCE).items():
        assert chinese, english
        assert set(re.findall(r"{\d}", chinese)) == set(re.findall(r"{\d}", english))
        assert compiled.translate(context, english) == chinese


def test_every_reason_for_an_approval_and_every_agents_description_is_translated(application):
    asked_about = [
        rule.reason.format("npm")
        for rule in vars(rules).values()
        if isinstance(rule, rules.Rule) and rules.Kind.CHECK < rule.kind < rules.Kind.FORBIDDEN
    ]
    speak("zh_CN")
    try:
        for text in (*asked_about, *(agent.gating_note for agent in LISTED.values())):
            assert localised(text) != text
        for agent in LISTED.values():
            assert not re.search(r"[a-z]+ [a-z]+ [a-z]+", reported(f"It is installed. {agent.gating_note}"))
        assert (
            localised("`Read x` uses the network; it was approved in advance.")
            == "`Read x` 会访问网络；已事先批准。"
        )
    finally:
        speak("en")
    assert localised(asked_about[0]) == asked_about[0]


def test_an_error_is_translated_sentence_by_sentence_and_loses_nothing(application):
    speak("zh_CN")
    try:
        assert explained(ServiceOffError()).startswith("Deputize 服务已关闭。请在托盘菜单中")
        assert explained("Pi is rate-limited (Slow down. Now). Odd {0}.\nTry again.") == (
            "Pi 已达到速率限制（Slow down. Now）。Odd {0}.\n请重试。"
        )
    finally:
        speak("en")
    assert explained(ServiceOffError()) == str(ServiceOffError())


@pytest.mark.parametrize("name", ["errors", "checks"])
def test_the_service_still_writes_every_sentence_that_is_translated(name):
    files = Path(deputize.__file__).parent.rglob("*.py")
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    written = "\0".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    table = json.loads((TRANSLATIONS / f"zh_CN.{name}.json").read_bytes())

    assert [each for each in table if max(each.split("{}"), key=len).strip() not in written] == []


def test_doctors_report_is_in_chinese_but_for_commands_and_what_it_quotes(application, sandbox):
    sandbox.cli("attach", "codex")
    checks = [Check(**each) for each in json.loads(sandbox.cli("doctor", "--json", expect=1).stdout)]
    speak("zh_CN")
    try:
        report = "\n".join("".join(span.text for span in line.spans) for line in check_lines(checks))
    finally:
        speak("en")

    assert "codex 条目  deputize 已写入" in report
    assert not re.findall(r".*[a-z]+ [a-z]+ [a-z]+.*", re.sub(r"`.*?`|（[^）]*）", "", report))
