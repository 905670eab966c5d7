"""docs/papers.md names only what exists, and leaves out none of the papers' examples."""

import re
from operator import attrgetter
from pathlib import Path

import symrsv as sr

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "papers.md").read_text(encoding="utf-8")


def test_every_function_exists():
    names = re.findall(r"`sr\.([\w.]+)`", PAGE)
    assert names
    assert all(callable(attrgetter(name)(sr)) for name in names)


def test_every_test_exists():
    links = re.findall(r"\[(test_\w+)\]\((.*?)\)", PAGE)
    assert links
    assert [name for name, file in links if f"def {name}(" not in (DOCS / file).read_text("utf-8")] == []


def test_every_example_of_the_papers_is_listed():
    from_papers = {name for name in sr.examples.names() if re.search("Singal|Jaber", sr.examples.text(name))}
    assert set(re.findall(r"`example:([a-z\d-]+)`", PAGE)) == from_papers
