import gc
import sys

import pytest

import symrsv as sr
from benchmarks import shapes
from symrsv.cli import main
from symrsv.core import budget


def solve(**keywords):
    text, *change = shapes.layered(5, 7, "thresholds")
    return sr.rsv(sr.Model(text), *change, **keywords)


def test_a_refusal_says_what_is_large_and_names_estimate():
    with pytest.raises(sr.TooLarge, match="value sweep over the ancestors of Y.*`estimate`"):
        solve(budget=0.05)
    with pytest.raises(sr.TooLarge, match=r"visits [\d,]+ worlds.*`estimate`"):
        solve(method="recursion")


def test_memory_has_a_limit_of_its_own(monkeypatch):
    monkeypatch.setattr(budget, "MAX_ITEMS", 1_000)
    with pytest.raises(sr.TooLarge, match="would hold more than 1,000 states"):
        solve()


def test_a_long_run_shows_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(budget, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    solve()
    printed = capsys.readouterr()
    assert "of the budget" in printed.err and not printed.out


def test_an_interrupt_stops_cleanly(monkeypatch, capsys):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(budget.Budget, "check", interrupt)
    assert main(["flow", "example:layered", "--method", "value-sweep", "--budget", "1e-6"]) == 130
    assert capsys.readouterr().err == "symrsv: stopped.\n"
    assert gc.isenabled()
