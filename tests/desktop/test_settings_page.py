import sys

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from deputize.system.autostart import starts_at_login
from deputize.system.settings import Settings, SettingsFile
from deputize_desktop.pages.settings import SettingsPage
from deputize_desktop.pages.worktree_setup import WorktreeSetupDialog
from deputize_desktop.preferences import load_preferences
from deputize_desktop.ui.layout import Entry
from tests.support.files import read


async def settings_page(app):
    page = app.window.turn_to(SettingsPage)
    await app.until(page.controls["port"].isEnabled)
    return page


async def test_every_setting_has_a_control(open_app):
    page = await settings_page(open_app())

    lists = {"policy", "agents", "workspaces"}
    assert {key.partition(".")[0] for key in page.controls} | lists == set(Settings.model_fields)


async def test_all_of_the_sandbox_is_set(sandbox, open_app):
    app, file = open_app(), SettingsFile(sandbox.home)
    page = await settings_page(app)

    page.controls["sandbox.mode"].choose("required")
    page.controls["sandbox.mode"].activated.emit(0)
    for card, text in ((page.readable, "~/.aws"), (page.writable, "~/data"), (page.variables, "DB_URL")):
        QTest.keyClicks(card.inputs[0], f"{text}\r")

    wanted = {"mode": "required", "read": ["~/.aws"], "write": ["~/data"], "pass_env": ["DB_URL"]}
    await app.until(lambda: dict(app.controllers.settings.settings.sandbox) == wanted)
    assert dict(file.read().sandbox) == wanted


async def test_history_effort_and_a_workspaces_worktrees_are_set(sandbox, open_app):
    sandbox.configure(workspaces={"shop": {"path": str(sandbox.project)}})
    app, file = open_app(), SettingsFile(sandbox.home)
    page = await settings_page(app)
    page.tabs.setCurrentIndex(1)

    async def set_up(bring, paths, command):
        buttons = page.workspaces.findChildren(QPushButton)
        next(each for each in buttons if each.text() == "Worktrees…" and not each.parent().isHidden()).click()
        dialog = await app.dialog(WorktreeSetupDialog)
        shown = dialog.paths.toPlainText(), dialog.setup.text()
        dialog.bring.choose(bring)
        dialog.paths.setPlainText(paths)
        dialog.setup.setText(command)
        app.screenshot("worktree-setup", dialog)
        dialog.save.click()
        await app.until(
            lambda: app.controllers.settings.settings.workspaces["shop"].setup == (command or None)
        )
        return shown, file.read().workspaces["shop"].bring

    page.controls["keep_history_days"].setValue(30)
    page.efforts.choices["codex"].choose("xhigh")
    page.efforts.choices["codex"].activated.emit(0)
    assert await set_up("listed", "vendor\n\n .env.test ", "npm ci") == (("", ""), ["vendor", ".env.test"])
    assert await set_up("", "ignored", "") == (("vendor\n.env.test", "npm ci"), None)
    assert (file.read().keep_history_days, file.read().agents["codex"].effort) == (30, "xhigh")


async def test_a_proxy_is_saved_when_its_field_is_left_and_removed_when_emptied(sandbox, open_app):
    app, file = open_app(), SettingsFile(sandbox.home)
    field = (await settings_page(app)).controls["network.no_proxy"]

    QTest.keyClicks(field, "localhost\r")
    await app.until(lambda: file.read().network.no_proxy == "localhost")
    field.selectAll()
    QTest.keyClicks(field, "\b\r")
    await app.until(lambda: file.read().network.no_proxy is None)


async def test_edits_are_saved_at_once_and_keep_the_users_comments(sandbox, open_app):
    file = SettingsFile(sandbox.home)
    file.path.write_text(f"# Mine.\n{read(file.path)}", encoding="utf-8")
    app = open_app()
    page = await settings_page(app)

    page.controls["confirm_tasks"].click()
    page.controls["access.terminals"].click()
    page.controls["max_parallel_tasks_per_agent"].setValue(7)
    for card, texts in (
        (page.rules, ["make deploy"]),
        (page.rules, ["make docs"]),
        (page.ignored, ["notes"]),
        (page.variables, ["DATABASE_URL"]),
        (page.agents, ["mine", r'"C:\My Tools\agent" --acp']),
        (page.workspaces, ["shop", str(sandbox.project)]),
    ):
        for field, text in zip(card.inputs, texts, strict=False):
            field.setText(text)
        card.add_button.click()
    await app.until(lambda: app.controllers.settings.settings.workspaces)

    saved = file.read()
    assert (saved.confirm_tasks, saved.access.terminals, saved.max_parallel_tasks_per_agent) == (
        True,
        False,
        7,
    )
    assert (saved.agents["mine"].command, saved.agents["mine"].args) == (r"C:\My Tools\agent", ["--acp"])
    assert (saved.orphans.ignore, saved.orphans.auto_clean) == (["notes"], "off")
    assert saved.sandbox.pass_env == ["DATABASE_URL"]
    assert read(file.path).startswith("# Mine.\n")

    first = await app.until(
        lambda: [e for e in page.rules.findChildren(Entry) if e.title.text() == "make deploy"]
    )
    first[-1].findChild(type(page.rules.add_button)).click()
    await app.until(
        lambda: [rule.command for rule in app.controllers.settings.settings.policy.rules] == ["make docs"]
    )


async def test_a_bad_value_and_a_broken_file_are_reported_and_change_nothing(sandbox, open_app):
    app, before = open_app(), read(sandbox.home.settings_file)
    page = await settings_page(app)

    for field, text in zip(page.workspaces.inputs, ["shop", "relative"], strict=True):
        field.setText(text)
    page.workspaces.add_button.click()
    await app.until(lambda: "absolute path" in page.problem.words.text())
    assert read(sandbox.home.settings_file) == before
    assert [field.text() for field in page.workspaces.inputs] == ["shop", "relative"]

    sandbox.home.settings_file.write_text(f"oops\n{before}", encoding="utf-8")
    app.controllers.settings.refresh()
    await app.until(lambda: "not valid TOML" in page.problem.words.text())
    assert not page.controls["port"].isEnabled()


async def test_dark_applies_at_once_and_is_remembered(sandbox, open_app):
    app = open_app()
    appearance = (await settings_page(app)).preferences["appearance"]

    appearance.choose("dark")
    appearance.activated.emit(appearance.currentIndex())

    await app.until(lambda: load_preferences(sandbox.home).appearance == "dark")
    assert app.window.grab().toImage().pixelColor(600, 5).lightness() < 50


@pytest.mark.skipif(sys.platform == "win32", reason="It would write to the user's registry.")
async def test_start_at_login_is_the_same_switch_in_the_tray_and_the_page(open_app):
    app = open_app()
    page = await settings_page(app)

    app.tray.at_login.trigger()
    await app.until(page.at_login.isChecked)
    assert starts_at_login()
    page.at_login.click()
    await app.until(lambda: not app.tray.at_login.isChecked())
    assert not starts_at_login()


async def test_the_token_is_replaced_and_doctor_and_the_log_are_shown(sandbox, open_app):
    token = read(sandbox.start().home.token_file)
    app = open_app()
    page = await settings_page(app)
    upkeep = page.upkeep
    page.tabs.setCurrentIndex(page.tabs.count() - 1)
    await app.until_headline("On")

    await app.click(upkeep.rotate)
    await app.confirm("Replace")
    await app.until_headline("On")
    assert read(sandbox.home.token_file) != token

    await app.click(upkeep.doctor)
    await app.until(lambda: "✓ Service" in upkeep.output.toPlainText())
    app.screenshot("doctor")
    await app.click(upkeep.show_log)
    await app.until(lambda: "INFO" in upkeep.output.toPlainText())


async def test_an_agents_new_command_drops_the_old_arguments_and_removing_it_asks(sandbox, open_app):
    sandbox.configure({"mine": {"command": "old", "args": ["--old"], "env": {"A": "b"}}})
    app = open_app()
    card, controller = (await settings_page(app)).agents, app.controllers.settings

    card.inputs[0].setText("mine")
    card.add_button.click()  # With nothing to save, the name stays.
    card.inputs[1].setText("new")
    card.add_button.click()
    await app.until(lambda: controller.settings.agents["mine"].command == "new")
    assert (controller.settings.agents["mine"].args, controller.settings.agents["mine"].env) == (
        None,
        {"A": "b"},
    )

    entry = [each for each in card.findChildren(Entry) if each.title.text() == "mine"][-1]
    entry.findChild(QPushButton).click()
    await app.confirm("Remove")
    await app.until(lambda: "mine" not in controller.settings.agents)


async def test_a_default_budget_is_set_and_cleared(open_app):
    app = open_app()
    dollars, settings = (await settings_page(app)).controls["budget.usd"], app.controllers.settings

    for typed, stored in (("2.5", 2.5), ("", None)):
        dollars.selectAll()
        dollars.insert(typed)
        dollars.editingFinished.emit()
        await app.until(lambda: settings.settings.budget.usd == stored)  # noqa: B023
