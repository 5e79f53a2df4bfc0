from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from dossel.cli import app
from tests.needs import lacking

DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The real imagery, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("needs the real imagery in ../shared/data")
    return DATA


@pytest.fixture
def run():
    """Run a command in this process: `run("survey", folder, "-o", out)`."""

    def invoke(*words):
        return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)

    return invoke


@pytest.fixture(scope="session")
def weights():
    """The second look's weights, downloaded if this machine does not have them yet."""
    from dossel.errors import WeightsError
    from dossel.networks.weights import ensure_weights

    try:
        ensure_weights()
    except WeightsError:
        lacking("needs the second look's weights: run `dossel prepare` with a network")


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """A machine with neither the weights nor a network."""
    monkeypatch.setenv("DOSSEL_CACHE", str(tmp_path / "empty-cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
