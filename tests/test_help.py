"""`help()` tells the whole story of each public call, and every example in a docstring runs."""

import doctest
import importlib
import inspect
import pkgutil
import re

import pytest
import sympy

import symrsv as sr

MODULES = [m.name for m in pkgutil.walk_packages(sr.__path__, "symrsv.") if m.name != "symrsv.__main__"]


def public_calls():
    for name in sr.__all__:
        item = getattr(sr, name)
        if inspect.ismodule(item):
            found = {key: getattr(item, key) for key in item.__all__}
            yield from ((f"{name}.{key}", call) for key, call in found.items() if inspect.isfunction(call))
        elif not inspect.isclass(item):
            yield name, item
        elif not issubclass(item, sr.Error):
            yield name, item
            for key, method in inspect.getmembers(item, inspect.isroutine):
                if not key.startswith("_") and method.__module__ and method.__module__.startswith("symrsv"):
                    yield from [] if issubclass(item, sympy.Basic) else [(f"{name}.{key}", method)]


CALLS = dict(public_calls())


@pytest.mark.parametrize("name", CALLS)
def test_a_public_call_names_its_parameters_and_has_an_example(name):
    call = CALLS[name]
    text = inspect.getdoc(call) or ""
    assert ">>> " in text
    # Results are not built by users, and SymPy's classes take their arguments in SymPy's way.
    if inspect.isclass(call) and (
        issubclass(call, sympy.Basic) or name in ("Flow", "Identification", "Verdict")
    ):
        return
    for parameter in inspect.signature(call).parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD or name in ("Flow.subs", "Flow.replace")
        assert parameter.name == "self" or re.search(rf"^[\w*, ]*\b{parameter.name}\b[\w*, ]* : ", text, re.M)


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_in_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert (
        doctest.testmod(importlib.import_module(name), extraglobs={"sr": sr}, optionflags=flags).failed == 0
    )
