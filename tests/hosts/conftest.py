import pytest

from deputize.hosts.attach import Attacher
from deputize.hosts.status import Hosts
from deputize.system.places import Places


@pytest.fixture
def hosts(sandbox):
    return Hosts(sandbox.home, Places(sandbox.env))


@pytest.fixture
def attacher(hosts):
    return Attacher(hosts)
