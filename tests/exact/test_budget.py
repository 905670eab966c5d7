import gc
import sys
import threading
from types import SimpleNamespace

import pytest

import symrsv as sr
from benchmarks import shapes
from symrsv.cli import main
from symrsv.core import budget, progress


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
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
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


@pytest.fixture
def clock(monkeypatch):
    """A CPU clock for each thread, which moves only when a test moves it."""

    class Clock(threading.local):
        now = 0.0

    clock = Clock()
    monkeypatch.setattr(budget, "time", SimpleNamespace(thread_time=lambda: clock.now))
    return clock


def work_until_refused(clock):
    """Work that is counted 100 times too low."""
    with pytest.raises(sr.TooLarge, match="has not ended after"):
        while True:
            budget.spend(100)
            clock.now += 0.01


def test_the_clock_stops_work_that_is_counted_too_low(clock):
    with budget.Budget(2):
        work_until_refused(clock)
    assert 2 < clock.now < 4


def test_an_inner_budget_ends_with_the_outer_one_and_counts_against_it(clock):
    with budget.Budget(2) as outer:
        with budget.Budget(1000) as inner:
            work_until_refused(clock)
        assert clock.now < 4 and outer.spent == inner.spent > 0 and outer.seconds_left == 0


def test_another_threads_work_does_not_count(clock):
    def work():
        with budget.Budget(5):
            work_until_refused(clock)

    with budget.Budget(1) as mine:
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        budget.check_clock()
        assert mine.seconds_left == 1


def test_the_garbage_collector_is_left_alone():
    with budget.Budget():
        assert gc.isenabled()
