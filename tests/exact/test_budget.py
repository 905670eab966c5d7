import gc
import pickle
import sys
import threading
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

import symrsv as sr
from benchmarks import shapes
from symrsv.cli import main
from symrsv.core import budget, progress
from tests.exact.hard_models import hard_model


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


@pytest.mark.parametrize(
    "text",
    [
        "K[0]: 1 -> 3; s: 0.2 -> 0.3\nK[t] = 0.9*K[t-1] + s*K[t-1]**0.3 for t in 1..80",
        "X: 1 -> 2; A[0] = 0\nA[t] = 0.7*A[t-1] + X for t in 1..52\nY = sum(log(1 + A[t]) for t in 1..52)",
        "X[i]: 1 -> 1 + 1/i for i in 1..1000\nY = log(sum(X[i] for i in 1..1000))",
        "X[i]: 0 -> 1 for i in 1..70\nY = sum(X[i]/i for i in 1..70) > 2",
    ],
)
def test_a_hopeless_model_is_refused_within_a_tenth_of_the_steps(text):
    model = sr.Model(text)
    with budget.Budget(1000) as outer, pytest.raises(sr.TooLarge):
        sr.rsv(model, budget=10)
    assert outer.spent < budget.STEPS_PER_SECOND


@pytest.mark.slow
@pytest.mark.parametrize("call", [sr.rsv, sr.path_values, sr.estimate])
@pytest.mark.parametrize("seed", range(40))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_call_takes_more_than_twice_its_budget_and_a_second(call, seed):
    text, *change = hard_model(seed)
    model, seconds = sr.Model(text, "Y"), [0.2, 1, 2][seed % 3]
    str(sr.estimate(sr.Model("X: 0 -> 1; Y = Phi(X + Gamma(2, 1))"), samples=10))  # imports are not timed
    started = time.process_time()
    with suppress(sr.Error):
        result = call(model, *change, budget=seconds)
        assert str(result) and pickle.dumps(result)
    assert time.process_time() - started < 2 * seconds + 1
