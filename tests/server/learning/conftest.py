import pytest

from tests.support.site import Site


@pytest.fixture(scope="module")
def site(services, tmp_path_factory):
    with Site.running(services, tmp_path_factory.mktemp("site")) as running:
        yield running
