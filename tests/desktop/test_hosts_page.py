import json

from PySide6.QtGui import QGuiApplication

from deputize_desktop.pages.hosts import HostsPage
from deputize_desktop.ui.consent import ConsentDialog
from tests.support.files import program, read, write
from tests.support.views import rows_of

CONFIG = '{\n  // Mine.\n  "mcpServers": {\n    "docs": {"url": "https://example.com/mcp"}\n  }\n}\n'


async def hosts_page(app):
    page = app.window.turn_to(HostsPage)
    await app.until(page.attach.isEnabled)
    return page


async def dialog_after(app, button):
    await app.click(button)
    return await app.dialog(ConsentDialog)


async def test_with_the_service_off_it_previews_attaches_verifies_and_detaches(sandbox, open_app):
    config = write(sandbox.user_home / ".cursor" / "mcp.json", CONFIG)
    write(sandbox.user_home / ".grok" / "config.toml", "oops")
    app = open_app()
    page = await hosts_page(app)
    assert rows_of(page.list)[0] == ["Cursor", "Not attached"]
    page.copy.click()
    snippet = json.loads(QGuiApplication.clipboard().text())

    (await dialog_after(app, page.attach)).reject()
    dialog = await dialog_after(app, page.attach_all)
    app.screenshot("attach preview", dialog)
    assert '+    "deputize": {' in dialog.diff.toPlainText()
    assert read(config) == CONFIG
    dialog.agree.click()
    await app.until(page.verify.isEnabled)
    assert [row[1] for row in rows_of(page.list)[:2]] == ["Attached", "Cannot be read"]
    assert (
        snippet["mcpServers"]["deputize"]
        == json.loads(read(config).replace("// Mine.", ""))["mcpServers"]["deputize"]
    )
    assert "config.toml, line 1" in page.report.toPlainText()

    page.verify.click()
    await app.until(lambda: "✓ Handshake" in page.report.toPlainText())
    assert "✕ Service" in page.report.toPlainText()
    app.screenshot("hosts")

    (await dialog_after(app, page.detach)).agree.click()
    await app.until(lambda: rows_of(page.list)[0][1] == "Not attached")
    assert read(config) == CONFIG


async def test_it_repairs_with_consent_and_undoes(sandbox, open_app):
    server = program(sandbox.project / "server")
    text = json.dumps({"mcpServers": {"docs": {"command": f'"{server}" --stdio'}}}, indent=2)
    config = write(sandbox.user_home / ".cursor" / "mcp.json", text)
    app = open_app()
    page = await hosts_page(app)

    (await dialog_after(app, page.repair)).agree.click()
    await app.until(lambda: page.undo.isVisible() and page.undo.isEnabled())
    assert json.loads(read(config))["mcpServers"]["docs"] == {"command": str(server), "args": ["--stdio"]}

    page.undo.click()
    await app.until(page.undo.isHidden)
    assert read(config) == text


async def test_one_click_in_the_tray_attaches_and_the_entry_follows_the_switch(sandbox, open_app):
    sandbox.configure(detach_when_off=True)
    config = write(sandbox.user_home / ".cursor" / "mcp.json", CONFIG)
    app = open_app()
    cursor = app.tray.hosts.by_host["cursor"]
    await app.until(cursor.isVisible)
    assert not app.tray.hosts.by_host["zed"].isVisible()

    cursor.trigger()
    await app.until(cursor.isEnabled)
    assert cursor.isChecked()
    attached = read(config)
    assert '"deputize"' in attached

    for headline, text in (("On", attached), ("Off", CONFIG), ("On", attached)):
        app.tray.switch.trigger()
        await app.until_headline(headline)
        await app.until(cursor.isEnabled)
        assert read(config) == text
