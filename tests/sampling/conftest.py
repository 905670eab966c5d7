import pytest

from symrsv.numeric import api


@pytest.fixture
def no_exact_methods(monkeypatch):
    """Makes ``auto`` work in floats, as it does where `rsv` has no quick answer."""
    monkeypatch.setattr(api, "_solve_exactly", lambda *_: None)
