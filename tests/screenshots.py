"""`python -m tests.screenshots [FOLDER [VARIANT…]]` pictures the real app and service, with made-up tasks.

With no folder it renews docs/images. With one, it saves every page there, in each of `VARIANTS`.
The variant `scaled`, named alone, is a screen of 1440 by 900 at 150%.
The agents are stand-ins, and their accounts and the MCP servers are made up.
"""

import asyncio
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QPlainTextEdit, QScrollArea

from deputize.agents.records import Quota, Usage
from deputize.hosts import entry
from deputize.orphans.records import Server
from deputize.orphans.scanner import Scanner
from deputize.runs.spec import Outcome
from deputize.storage.database import open_database
from deputize.system.home import Home
from deputize.system.settings import SettingsFile
from deputize.tasks.cards import Card, SignOff, Stage
from deputize.tasks.model import Group, NewTask, Status
from deputize.tasks.run_records import Ending
from deputize_desktop import pages
from deputize_desktop.board.steps import Step
from deputize_desktop.collector import Collector
from deputize_desktop.controllers.agents import AgentController
from deputize_desktop.event_loop import EventLoop
from deputize_desktop.preferences import Preferences, save_preferences
from deputize_desktop.ui import theme
from tests.support.files import write
from tests.support.isolation import isolate
from tests.support.sandbox import Sandbox, script
from tests.support.stored import lifecycle_of
from tests.support.views import WatchedApp, install_script, install_standin, rows_of
from tests.support.waiting import until

FOLDER = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "images"
FOR_THE_DOCS = {
    "light-tasks",
    "light-conversation",
    "light-group",
    "dark-changes",
    "light-empty-welcome",
    "light-workers",
    "light-hosts",
    "dark-processes",
    "chinese-tasks",
    "light-board",
    "light-race",
}
VARIANTS = {
    "light": {"appearance": "light"},
    "dark": {"appearance": "dark"},
    "chinese": {"language": "zh_CN"},
    "small": {"appearance": "light", "window_size": (640, 560)},
}
WANTED = sys.argv[2:] or list(VARIANTS)
BEFORE = """import type { Cart } from "./types";

/** What the customer pays, after any discount. */
export function total(cart: Cart): number {
  let sum = 0;
  for (const item of cart.items) {
    sum += item.price * item.quantity;
  }
  return sum * (1 - cart.discount);
}

export const isEmpty = (cart: Cart) => cart.items.length === 0;
"""
AFTER = BEFORE.replace("sum = 0", "cents = 0").replace("sum += item.price", "cents += toCents(item.price)")
AFTER = AFTER.replace("sum * (1 - cart.discount)", "Math.round(cents * (1 - cart.discount)) / 100")
AFTER = AFTER.replace('types";\n', 'types";\nimport { toCents } from "./money";\n')
READING = [["command", "git status"], ["command", "grep -rn retry src"]]
ANSWER = """Totals were summed as **floats**, so three items at 0.10 came to `0.30000000000000004`.

- They are now summed in cents, and rounded once, after the discount.
- `toCents` is in `src/money.ts`, for the invoices to use too.

```ts
return Math.round(cents * (1 - cart.discount)) / 100;
```

| Cart | Before | After |
|---|---|---|
| 3 × 0.10 | 0.30000000000000004 | 0.3 |
"""
JOBS = [
    (
        "opencode",
        "Fix the rounding of cart totals",
        "completed",
        [
            ["say", "I will start with how totals are summed."],
            ["write", ["src/cart.ts", AFTER]],
            ["write", ["src/money.ts", "export const toCents = (n: number) => Math.round(n * 100);\n"]],
            [
                "write",
                [
                    "test/cart.test.ts",
                    "test('sums in cents', () => {\n  expect(total(dimes)).toBe(0.3);\n});\n",
                ],
            ],
            ["shell", "npm test"],
            ["say", ANSWER],
        ],
    ),
    (
        "opencode",
        "Choose how to store guest carts",
        "waiting_for_human",
        [["say", "DEPUTIZE_QUESTION: Should a guest's cart expire after 7 days, or 30?"]],
    ),
    (
        "claude",
        "Retry failed payment webhooks",
        "needs_confirmation",
        [
            *READING,
            ["write", ["src/webhooks.ts", "export {};\n"]],
            ["command", "npm test"],
            ["command", "npm install p-retry"],
        ],
    ),
    (
        "opencode",
        "Document the orders API",
        "running",
        [["tool", "Read src/orders.ts"], ["wait_for", "never"]],
    ),
    ("claude", "Review the search index migration", "running", [*READING, ["wait_for", "never"]]),
]
CHAIN = ["Add the gift card API", "Add the gift card form", "Pay with a gift card", "Review gift cards"]
HISTORY = [
    "Add an index on orders.created_at",
    "Translate the checkout page",
    "Remove the old coupon code",
    "Upgrade the test runner",
    "Find why the sitemap is empty",
    "Cache product thumbnails",
    "Validate postal codes",
    "Split the admin bundle",
    "Test the refund flow",
]
CARDS = [
    ("Offer Apple Pay at checkout", "claude", "high", Stage.TODO),
    ("Paginate the order history", "codex", "medium", Stage.TODO),
    ("Drop the unused image sizes", "pi", "low", Stage.TODO),
    ("Email a receipt after a refund", "codex", "medium", Stage.COMPLETED),
    ("Rate-limit the login form", "claude", "high", Stage.VERIFIED),
    ("Show stock levels on the product page", "opencode", "medium", Stage.VERIFIED),
]
ENTRIES = {
    "claude": [["wait_for", "GO"], ["write", ["src/cart.ts", AFTER]]],
    "opencode": [["write", ["src/cart.ts", BEFORE.replace("sum * (1 - cart.discount)", "+sum.toFixed(2)")]]],
    "goose": [["write", ["src/cart.ts", BEFORE.replace("sum = 0", "sum = 0n")]], ["wait_for", "never"]],
}
NPM = """grep -q toCents src/cart.ts && echo '14 passed' && exit
echo 'FAIL cart.test.ts: expected 26.97, received 29.97'; exit 1"""
SERVERS = [
    ("claude-code", "github", "healthy", 84, 2400),
    ("claude-code", "playwright", "healthy", 212, 2400),
    ("codex", "playwright", "orphaned", 388, 190_000),
    ("codex", "postgres", "orphaned", 71, 190_000),
    ("cursor", "filesystem", "duplicate", 66, 19_000),
    ("cursor", "filesystem", "healthy", 64, 900),
]


def made_up_servers(_):
    usual = {"started": 0, "reason": "", "evidence": "", "pids": []}
    return [
        Server(
            pid=4100 + 137 * n,
            host=host,
            name=name,
            state=state,
            memory=size << 20,
            age_seconds=age,
            command=f"npx -y mcp-server-{name}",
            **usual,
        )
        for n, (host, name, state, size, age) in enumerate(SERVERS)
    ]


async def made_up_accounts(controller):
    known = {"signed_in": True, "quota": [Quota(window="5h", used_percent=34)]}
    controller.accounts = {a.id: a.model_copy(update=known) for a in controller.agents if a.id == "claude"}
    controller.changed.emit()


def seed_history(sandbox):
    dice = random.Random(1)
    with closing(open_database(sandbox.home.database)) as database:
        lifecycle = lifecycle_of(database)
        with lifecycle.writer.transaction(None):
            lifecycle.writer.put_group(Group(group_id="checkout", title="Checkout", coordinator="someone"))
        for number in range(70):
            new = NewTask(
                agent=dice.choice(["claude", "codex", "pi"]),
                prompt=HISTORY[number % len(HISTORY)],
                directory=str(sandbox.project),
                group_id="checkout" if number % 3 else None,
            )
            task_id = lifecycle.create(new, "someone")
            lifecycle.start_run(task_id, 1)
            with lifecycle.noting(task_id):
                usage = Usage(input_tokens=dice.randrange(20_000, 300_000), cost_usd=dice.random())
                lifecycle.writer.update(task_id, usage=usage)
            lifecycle.end_run(
                task_id, 1, Outcome(Ending(Status.COMPLETED if number % 11 else Status.FAILED, "Done."))
            )
            moment = datetime.now(UTC) - timedelta(days=29 - 28 * (number / 69) ** 0.6 + dice.random() / 2)
            with database:
                database.execute(
                    "UPDATE tasks SET created_at = ? WHERE task_id = ?",
                    [f"{moment:%Y-%m-%dT%H:%M:%S}.000Z", task_id],
                )


def seed_board(sandbox):
    with closing(open_database(sandbox.home.database)) as database:
        lifecycle = lifecycle_of(database)
        for title, agent, priority, stage in CARDS:
            new = NewTask(agent=agent, prompt=title, directory=str(sandbox.project))
            card = Card(title=title, acceptance_criteria="The tests pass, and a new one covers this.")
            columns = {"workspace_id": "shop", "stage": Stage.TODO, "priority": priority, "card": card}
            task_id = lifecycle.create_pending(new, "someone", **columns)
            if stage is not Stage.TODO:
                lifecycle.queue_run(task_id, new.first_run, None, None)
                lifecycle.start_run(task_id, 1)
                lifecycle.end_run(
                    task_id, 1, Outcome(Ending(Status.COMPLETED, "Done, with two new tests. All 14 pass."))
                )
            if stage is Stage.VERIFIED:
                lifecycle.sign_off(task_id, SignOff(passed=True))


def revise(sandbox, task_id, **columns):
    with closing(sqlite3.connect(sandbox.home.database)) as database, database:
        for name, value in columns.items():
            database.execute(f"UPDATE tasks SET {name} = ? WHERE task_id = ?", [value, task_id])


def run_a_race(sandbox, host):
    """Returns its winner."""
    go, title = sandbox.user_home / "go", "Make the totals test pass"
    common = {"workingDirectory": str(sandbox.project), "verify": ["npm test"]}
    entries = [
        {"targetAgent": agent, "task": script(*steps).replace("GO", go.as_posix()), **common}
        for agent, steps in ENTRIES.items()
    ]
    batch = host.data("delegate_batch", tasks=entries, pick="first_verified", title="Totals", timeoutMs=0)
    winner, wrong, slow = ids = [each["taskId"] for each in batch["tasks"]]
    host.finish(wrong)
    host.progress_of(slow, "Waiting")
    go.touch()
    host.finish(winner)
    host.finish(slow)
    for task_id, seconds, cost in zip(ids, (94, 71, 96), (0.31, 0.12, 0.08), strict=True):
        revise(sandbox, task_id, summary=title, worked_seconds=seconds, usage=json.dumps({"costUsd": cost}))
    return winner


def start_a_chain(sandbox, host):
    """Return the task in its middle."""
    common = {"workingDirectory": str(sandbox.project), "isolation": "worktree"}
    entries = [
        {"key": "api", "targetAgent": "opencode", "task": script(["edit", "src/cards.ts"]), **common},
        {"key": "form", "targetAgent": "goose", "task": script(["wait_for", "never"]), **common},
        {"key": "both", "targetAgent": "claude", "task": "Join them", "dependsOn": ["api", "form"], **common},
        {"targetAgent": "opencode", "task": "Review it", "reviewOf": "both"},
    ]
    ids = [
        each["taskId"]
        for each in host.data("delegate_batch", tasks=entries, title="Gift cards", timeoutMs=0)["tasks"]
    ]
    host.finish(ids[0])
    for task_id, summary in zip(ids, CHAIN, strict=True):
        revise(sandbox, task_id, summary=summary)
    return ids[2]


def start_work(sandbox):
    host, ids = sandbox.start().bridge("--coordinator-session", "claude-code"), []
    winner = run_a_race(sandbox, host)
    for agent, summary, status, steps in JOBS:
        apart = {"isolation": "worktree", "verify": ["npm test"]} if status == "completed" else {}
        task_id = sandbox.delegate(host, *steps, agent=agent, parallel=True, **apart)
        with closing(sqlite3.connect(sandbox.home.database)) as database:
            query = "SELECT status FROM tasks WHERE task_id = ?"
            until(lambda: database.execute(query, [task_id]).fetchone()[0] == status, summary)  # noqa: B023
            with database:  # A stand-in's prompt is its script, which would make a poor title.
                database.execute("UPDATE tasks SET summary = ? WHERE task_id = ?", [summary, task_id])
                brief = f"{summary}. Keep the public API as it is, and add a test."
                database.execute(
                    "UPDATE transcript SET text = ? WHERE task_id = ? AND seq = 1", [brief, task_id]
                )
        ids.append(task_id)
    for task_id, stage in zip(ids, (Stage.COMPLETED, Stage.EXECUTING, None, Stage.EXECUTING), strict=False):
        if stage:
            card = Card(title="A card").model_dump_json()
            revise(sandbox, task_id, workspace_id="shop", stage=stage, priority="medium", card=card)
    host.data("terminal_create", workspaceId="shop", name="git", command="git -c color.ui=always status; cat")
    return [*ids, start_a_chain(sandbox, host), winner]


async def picture(name, widget):
    await asyncio.sleep(0.25)
    if name in FOR_THE_DOCS or sys.argv[1:]:
        await asyncio.sleep(0.25)
        shown = [each.text() for each in widget.findChildren(QLabel) if each.isVisible()]
        shown += [each.toPlainText() for each in widget.findChildren(QPlainTextEdit) if each.isVisible()]
        private = [text for text in shown if tempfile.gettempdir() in text or sys.prefix in text]
        assert sys.argv[1:] or not private, private
        widget.grab().save(str(FOLDER / f"{name}.png"))


async def picture_dialog(name, app, opener):
    await app.click(opener)
    await picture(name, dialog := await app.dialog(QDialog))
    dialog.reject()


async def tour_tasks(app, page, prefix, ids):
    detail = page.detail
    review = detail.review
    page.open_task(ids[0])
    await app.until(lambda: "rounded once" in detail.conversation.toPlainText())
    await picture(f"{prefix}-conversation", app.window)
    detail.conversation.toggle(
        next(item.seq for item in detail.conversation.items if item.text == "npm test")
    )
    detail.conversation.verticalScrollBar().setValue(0)
    await picture(f"{prefix}-output", app.window)
    detail.tabs.setCurrentWidget(detail.details)
    await picture(f"{prefix}-details", app.window)
    detail.tabs.setCurrentWidget(review)
    await app.until(lambda: any(line.syntax for line in review.diff.lines))
    review.diff.select(next(n for n, row in enumerate(review.diff.rows) if "Math.round" in row.cells[0].text))
    review.diff.comment_requested.emit()
    review.comment.setPlainText("Round half to even here, as the invoices do.")
    await picture(f"{prefix}-comment", app.window)
    review.keep.click()
    review.files.setFocus()
    await picture(f"{prefix}-changes", app.window)
    for each in (review.split, review.expand):
        each.click()
    review.start_finding()
    review.search.setText("cents")
    await picture(f"{prefix}-split", app.window)
    for each in (review.finder, review.split, review.expand):
        each.click()
    await picture_dialog(f"{prefix}-commit", app, detail.safeguards.landing.commit)
    await app.click(detail.more)
    await picture(f"{prefix}-menu", detail.menu)
    detail.menu.hide()
    page.compose()
    await picture(f"{prefix}-new", dialog := await app.dialog(QDialog))
    dialog.form.more.click()
    await picture(f"{prefix}-new-options", dialog)
    dialog.form.agent.showPopup()
    await picture(f"{prefix}-drop-down", dialog.form.agent.view().window())
    dialog.form.agent.hidePopup()
    dialog.reject()
    page.open_task(ids[-1])
    await app.click(detail.safeguards.race.link)
    race = await app.dialog(QDialog)
    await app.until(lambda: all(len(entry.diff.lines) > 1 for entry in race.entries.values()))
    await picture(f"{prefix}-race", race)
    race.reject()
    page.open_task(ids[-2])
    detail.tabs.setCurrentIndex(detail.tabs.count() - 1)
    await app.until(lambda: detail.task)
    await picture(f"{prefix}-group", app.window)
    page.open_task(ids[1])
    await app.until(lambda: "7 days" in detail.conversation.toPlainText())
    await picture(f"{prefix}-question", app.window)
    if detail.back.isVisible():
        detail.back.click()
        await picture(f"{prefix}-list", app.window)
    page.open_task(ids[2])
    page.list.scrollToTop()
    await app.until(lambda: detail.request.isVisible() and detail.request.yes.isEnabled())
    app.tray.menu.resize(app.tray.menu.sizeHint())
    await picture(f"{prefix}-tray", app.tray.menu)


async def tour_board(app, page, prefix):
    await picture_dialog(f"{prefix}-card", app, page.new)
    page.columns.select(page.columns.lists[Stage.COMPLETED].cards[0].task_id)
    await picture_dialog(f"{prefix}-verify", app, page.bar.buttons[Step.VERIFY])


async def tour(home, variant, ids):
    save_preferences(home, Preferences(**VARIANTS.get(variant, {})))
    app, prefix = WatchedApp(home), variant if ids else f"{variant}-empty"
    app.open()
    controllers, window = app.controllers, app.window
    await app.until(lambda: controllers.agents.versions.get("opencode") and controllers.hosts.statuses)
    for listed in pages.PAGES:
        page, name = window.turn_to(listed.load()), listed.module
        if name == "tasks" and ids:
            await tour_tasks(app, page, prefix, ids)
        if name == "board" and ids:
            await tour_board(app, page, prefix)
        if name == "terminals" and ids:
            await app.until(lambda: page.view.frame)  # noqa: B023
        if name == "workers" and ids:
            await app.until(lambda: "%" in rows_of(page.workers)[0][2])  # noqa: B023
        await picture(f"{prefix}-{name}", window)
        if name == "workers":
            page.findChild(QScrollArea).verticalScrollBar().setValue(10_000)
            await picture(f"{prefix}-usage", window)
        for tab in range(1, page.tabs.count()) if name == "settings" and ids else ():
            page.tabs.setCurrentIndex(tab)
            await picture(f"{prefix}-settings-{tab}", window)
    await app.close()


async def take_all(sandbox):
    Scanner.scan, AgentController._ask_accounts = lambda _: [], made_up_accounts
    for variant in WANTED[:1]:
        await tour(sandbox.home, variant, [])
    Scanner.scan = made_up_servers
    SettingsFile(sandbox.home).put(["agents", "goose"], {"command": "goose"})
    SettingsFile(sandbox.home).put(["workspaces", "shop"], {"path": str(sandbox.project)})
    seed_history(sandbox)
    seed_board(sandbox)
    ids = start_work(sandbox)
    sandbox.cli("attach", "claude-code")
    for variant in WANTED if sys.argv[1:] else ["light", "dark", "chinese"]:
        await tour(sandbox.home, variant, ids)


def main():
    isolate()
    FOLDER.mkdir(parents=True, exist_ok=True)
    scale, width, height = ("1", 2560, 1600) if sys.argv[1:] else ("2", 3200, 2000)
    if WANTED == ["scaled"]:
        scale, width, height = "1.5", 1440, 900
    screen = {"name": "s", "width": width, "height": height, "logicalDpi": 96, "logicalBaseDpi": 96, "dpr": 1}
    with tempfile.TemporaryDirectory() as root, closing(Sandbox(Path(root))) as sandbox:
        sandbox.home.settings_file.write_text('port = 0\n[orphans]\nauto_clean = "off"\n')
        sandbox.project = sandbox.user_home / "code" / "shop"
        write(sandbox.project / "src" / "cart.ts", BEFORE)
        for config in (".claude.json", ".cursor/mcp.json"):
            write(sandbox.user_home / config, "{}\n")
        for program, version in (("claude", "2.1.4"), ("opencode", "1.8.2"), ("goose", "1.0")):
            install_standin(sandbox, program, version)
        install_script(sandbox, "npm", NPM)
        subprocess.run(["git", "init", "-q"], cwd=sandbox.project, env=sandbox.env, check=True)
        config = write(Path(root, "screen.json"), json.dumps({"screens": [screen]}))
        os.environ.update(sandbox.env, QT_QPA_PLATFORM=f"offscreen:configfile={config}")
        os.environ["QT_SCALE_FACTOR"] = scale
        entry.own_command = lambda: ["deputize"]  # For the snippet, which would name this checkout.
        Home.arguments = []
        application = QApplication(["Deputize"])
        application.setFont(QFont("Noto Sans CJK SC", 10))
        theme.prepare()
        Collector(application)
        with asyncio.Runner(loop_factory=lambda: EventLoop(application)) as runner:
            runner.run(take_all(sandbox))


if __name__ == "__main__":
    main()
