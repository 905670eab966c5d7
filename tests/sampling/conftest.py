import pytest

from symrsv.numeric.routes import Routes


@pytest.fixture
def no_exact_methods(monkeypatch):
    """Makes ``auto`` work in floats, as it does where `rsv` has no quick answer."""
    monkeypatch.setattr(Routes, "exact", lambda *_: None)
