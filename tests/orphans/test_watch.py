import pytest

from deputize.orphans.records import Server
from deputize.orphans.watch import LeakWatch
from deputize.system.settings import Orphans


def server(pid, state="orphaned", **fields):
    texts = dict.fromkeys(["reason", "host", "name", "command", "evidence"], "")
    return Server(pid=pid, started=0, state=state, memory=0, age_seconds=0, pids=[pid], **texts, **fields)


SERVERS = [
    server(1, is_own_bridge=True),
    server(2),
    server(3, ignored=True),
    server(4, "duplicate", is_own_bridge=True),
    server(5, "healthy", is_own_bridge=True),
]


@pytest.mark.parametrize(
    ("settings", "due"),
    [(Orphans(), [1]), (Orphans(auto_clean="all"), [1, 2]), (Orphans(auto_clean="off"), [])],
)
def test_clean_up_takes_only_what_the_setting_covers_after_the_grace_and_once(settings, due):
    watch, taken = LeakWatch(), []
    for now in (0, 119, 120, 500):
        watch.see(SERVERS, now)
        taken.append([each.pid for each in watch.take_due(settings)])

    assert taken == [[], [], due, []]


def test_the_grace_starts_again_when_a_duplicate_becomes_an_orphan():
    watch = LeakWatch()
    watch.see([server(1, "duplicate", is_own_bridge=True)], 0)
    watch.see(SERVERS, 500)

    assert watch.take_due(Orphans()) == []


def test_there_is_news_once_and_again_only_after_those_leaks_are_gone():
    watch, told = LeakWatch(), []
    scans = [SERVERS, SERVERS, [*SERVERS, server(6)], [*SERVERS, server(6)], [server(6)], [server(6)]]
    for number, servers in enumerate(scans):
        watch.see(servers, number * 30)
        told.append([each.pid for each in watch.take_news(Orphans())])

    assert told == [[], [2, 4], [], [], [6], []]
