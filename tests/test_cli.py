import json
import subprocess
import sys

import pytest

from symrsv.cli import COMMANDS, main


def test_flow_reads_changes_and_parameters(tmp_path, capsys):
    (tmp_path / "model.txt").write_text('`a=b` = 2*X\nY = k*`a=b` + (time == "9:30") + W')
    options = ["--change", "X=-1:5/9", "--change", 'time="9:30":late', "--change", "W=3", "--set", "k=0.9"]
    assert main(["flow", str(tmp_path / "model.txt"), *options, "--format", "json"]) == 0
    assert "9/5" in json.dumps(json.loads(capsys.readouterr().out)["total"])


def test_one_seed_gives_one_estimate(capsys):
    printed = []
    for _ in range(2):
        assert main(["flow", "example:fairness", "--estimate", "--seed", "1", "--tolerance", "0.01"]) == 0
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] and "Monte Carlo" in printed[0]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["missing.txt"], "Cannot read missing.txt"),
        (["."], "Cannot read"),
        (["example:mediaton"], "Did you mean mediation"),
        (["example:mediation", "--change", "X"], "X=0:1"),
        (["example:mediation", "--change", "X=0:1:2"], "BACKGROUND:FOREGROUND"),
        (["example:mediation", "--change", "X=0:1", "--change", "X=1:2"], "twice"),
        (["example:mediation", "--set", "a=0,5"], "decimal comma"),
        (["example:mediation", "--method", "fast"], "Choose one of"),
        (["example:mediation", "--samples", "10"], "Add --estimate"),
        (["example:fairness", "--budget", "0.001"], "--estimate"),
    ],
)
def test_bad_input_gets_one_message(capsys, arguments, advice):
    assert main(["flow", *arguments]) == 2
    printed = capsys.readouterr()
    assert advice in printed.err and not printed.out


def loaded_by(*arguments):
    code = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); import symrsv.__main__"
    run = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    return set(run.stdout.split())


def test_commands_load_only_what_they_need():
    helped = loaded_by("--help")
    assert helped >= set(COMMANDS) and "sympy" not in helped
    assert not loaded_by("flow", "example:mediation") & {"numpy", "networkx", "pandas", "matplotlib", "scipy"}
