import pytest

from tests.support.installation import Installation


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("root")


@pytest.fixture(scope="session")
def shared_site(services, tmp_path_factory, root):
    with Installation.running(
        services, tmp_path_factory.mktemp("site"), EARMARK_ROOTS=str(root)
    ) as site:
        yield site


@pytest.fixture
def site(shared_site):
    """Whatever a test does, it must leave no job undone, and no stored file missing or orphaned."""
    yield shared_site
    shared_site.hurry()
    shared_site.work()
    assert shared_site.jobs() == []
    assert shared_site.findings() == []
