import pytest

from tests.flights import flight


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps the labels of read-only folders out of the real user's data."""
    monkeypatch.setenv("DOSSEL_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def folder(tmp_path):
    """Three frames of 256 x 192. The first has a red roof around (99, 80)."""
    return flight(tmp_path / "flight", frames=3, roofs=[0])
