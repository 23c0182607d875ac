import pytest

from tests.support.archive import Archive


@pytest.fixture
def archive(services, tmp_path):
    with Archive.running(services, tmp_path) as empty:
        yield empty
