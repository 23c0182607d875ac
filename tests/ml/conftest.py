import pytest

from earmark.ml.model import Model
from earmark.ml.spec import STARTER


@pytest.fixture(scope="session")
def starter():
    return Model.load(STARTER, device="cpu")
