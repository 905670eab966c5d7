import itertools
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import sympy
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.patches import Circle, Polygon

import symrsv as sr
from symrsv.core.inputs import EXAMPLES
from symrsv.display.scenes import NEGATIVE, POSITIVE
from tests.display.flows import ODD_NAMES, a, b, fan, triangle


def texts(picture):
    return [text.get_text() for text in picture.axes[0].texts]


def assert_legible(picture):
    """No label is clipped, and no two overlap."""
    renderer = FigureCanvasAgg(picture).get_renderer()
    labels = [text for text in [*picture.texts, *picture.axes[0].texts] if text.get_text()]
    boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-1.5)) for text in labels]
    for text, box in boxes:
        assert picture.bbox.contains(*box.min) and picture.bbox.contains(*box.max), text
    for (one, box), (other, other_box) in itertools.combinations(boxes, 2):
        assert not box.overlaps(other_box), (one, other)


@pytest.mark.parametrize(("name", "start"), [("f.svg", b"<?xml"), ("f.PNG", b"\x89PNG"), ("f.pdf", b"%PDF")])
@pytest.mark.parametrize("kind", ["graph", "waterfall"])
def test_the_same_flow_gives_the_same_file(tmp_path, name, start, kind):
    contents = set()
    for _ in range(2):
        triangle(1, -3).plot(tmp_path / name, kind)
        contents.add((tmp_path / name).read_bytes())
    assert len(contents) == 1 and contents.pop().startswith(start)


def test_width_is_size_and_colour_is_sign():
    into, direct, _ = triangle(1, -3).plot().axes[0].lines
    assert into.get_linewidth() < direct.get_linewidth()
    assert [to_hex(line.get_color()) for line in (into, direct)] == [POSITIVE, NEGATIVE]


def test_formulas_are_typeset_where_they_can_be():
    picture = triangle(a * b / 2, sympy.Piecewise((a, b > 0), (0, True))).plot()
    assert {r"$\dfrac{a\,b}{2}$", "(a if b > 0 else 0)", "before:"} <= set(texts(picture))
    assert_legible(picture)


@pytest.mark.parametrize("name", ODD_NAMES)
def test_names_stay_text(tmp_path, name):
    path = tmp_path / "picture.svg"
    for draw in [
        triangle(sympy.Symbol(name), 1, ["X", name, "Y"]).plot,
        lambda path: triangle(2, 1, ["X", "M", name]).plot(path, "waterfall"),
        sr.PAG.from_edges([("X", "o-o", name)]).plot,
    ]:
        assert_legible(draw(path))
        assert name in [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]


def test_a_waterfall_leads_from_before_to_after():
    flow = fan([(-1) ** number * number for number in range(40)])
    picture = flow.plot(kind="waterfall")
    level = 0
    for bar in picture.axes[0].patches:
        assert bar.get_x() == level
        level += bar.get_width()
    assert level == int(flow.after) and "26 smaller edges" in texts(picture)
    assert_legible(picture)


def test_a_waterfall_of_many_edges_shows_the_sources():
    model = sr.Model(
        "Y = " + "+".join(f"M{n}" for n in range(9)) + "".join(f"; M{n} = A - 2*B" for n in range(9))
    )
    picture = sr.rsv(model, {"A": 0, "B": 0}, {"A": 1, "B": 1}).plot(kind="waterfall")
    assert [bar.get_width() for bar in picture.axes[0].patches] == [-18, 9]


def test_unidentified_edges_are_marked():
    flow = replace(triangle(1, 2), edges={("X", "Y"): 2}, unidentified={("X", "M"): "", ("M", "Y"): ""})
    assert texts(flow.plot()).count("?") == 2
    assert "edges not identified" in texts(flow.plot(kind="waterfall"))


def test_a_pag_has_its_marks_at_the_right_ends():
    picture = sr.PAG("V1 o-> X; V2 o-> X; X --> V3; X --> V4; V3 o-o V4").plot()
    axes = picture.axes[0]
    centres = {text.get_text(): text.get_position() for text in axes.texts if text.get_text()[0] in "VX"}

    def nearest(x, y):
        return min(centres, key=lambda name: abs(complex(*centres[name]) - complex(x, y)))

    assert sorted(nearest(*p.center) for p in axes.patches if type(p) is Circle) == ["V1", "V2", "V3", "V4"]
    assert sorted(nearest(*p.xy[0]) for p in axes.patches if type(p) is Polygon) == ["V3", "V4", "X", "X"]
    assert texts(picture).count("v") == 3  # two edges, and the key


def example(file):
    if len(file.suffixes) > 1:
        return sr.read_graph(file)
    model = sr.Model.read(file)
    try:
        return sr.rsv(model)
    except sr.NoClosedForm:
        return sr.estimate(model, samples=2000, seed=0)


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*.txt")), ids=lambda file: file.stem)
def test_every_example_is_legible(file):
    assert_legible(example(file).plot())


def test_a_real_network_is_legible(real_data):
    model = sr.Model.read(real_data / "files/networks/magic-irri.json", "YLD")
    sources = [name for name, parents in model.parents.items() if not parents]
    assert_legible(sr.rsv(model, dict.fromkeys(sources, 0), dict.fromkeys(sources, 1)).plot())
    assert_legible(model.diagram([]).plot())


def test_notebooks_show_small_graphs_as_pictures():
    assert sr.Diagram("X -> Y; X <-> Y")._repr_png_()[0].startswith(b"\x89PNG")
    assert sr.Diagram.from_edges((f"A{n}", "B") for n in range(200))._repr_png_() is None


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda _: triangle(1, 2).plot(kind="pie"), sr.Error, "waterfall"),
        (lambda folder: triangle(1, 2).plot(folder / "flow.doc"), sr.Error, r"\.svg, \.png or \.pdf"),
        (lambda folder: triangle(1, 2).plot(folder / "no" / "flow.svg"), sr.Error, "Cannot write"),
        (lambda _: triangle(1, 2).plot(5), sr.Error, "End the name"),
        (lambda _: triangle(a, 2).plot(kind="waterfall"), sr.NotApplicable, "params="),
        (lambda _: fan(range(600)).plot(), sr.TooLarge, "waterfall"),
    ],
)
def test_what_cannot_be_drawn(tmp_path, draw, error, message):
    with pytest.raises(error, match=message):
        draw(tmp_path)


@pytest.mark.parametrize("library", ["matplotlib", "pygraphviz"])
def test_a_missing_library_names_the_extra(monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, "symrsv.display.pictures", raising=False)
    with pytest.raises(sr.Error, match=r'pip install "\.\[plot\]"'):
        triangle(1, 2).plot()


def places(picture, names):
    return {
        text.get_text(): text.get_position() for text in picture.axes[0].texts if text.get_text() in names
    }


def test_long_formulas_move_to_a_key():
    long = sum(sympy.symbols("x:9"))
    picture = triangle(long, a, total=a).plot()
    assert texts(picture).count("$A$") == 3 and any("x_{8}" in text for text in texts(picture))
    assert_legible(picture)


def test_positions_keep_their_shape():
    wanted = {"X": (0, 0), "M": (1, 0), "Y": (2, 0)}
    picture = triangle(a * b, 2).plot(positions=wanted)
    (x, _), (m, level), (y, same) = (places(picture, wanted)[name] for name in wanted)
    assert m - x == pytest.approx(y - m) and level == pytest.approx(same)
    assert_legible(picture)


@pytest.mark.parametrize(("direction", "axis", "sign"), [("right", 0, 1), ("down", 1, -1), ("left", 0, -1)])
def test_the_direction_is_kept(direction, axis, sign):
    found = places(triangle(1, 2).plot(direction=direction), {"X", "Y"})
    assert sign * (found["Y"][axis] - found["X"][axis]) > 50


def test_a_model_over_time_has_a_column_a_period_and_a_row_a_family():
    model = sr.Model(
        "S[0]: 1 -> 2; I[0]: 0 -> 1; outcome Y; Y = S[3] + I[3]\n"
        "S[t] = S[t-1] - I[t-1] for t in 1..3; I[t] = I[t-1] + S[t-1] for t in 1..3"
    )
    names = {f"${family}_{{{t}}}$" for family in "SI" for t in range(4)}
    picture = model.plot()
    found = places(picture, names)
    assert len(found) == 8 and [len({round(place[axis]) for place in found.values()}) for axis in (0, 1)] == [
        4,
        2,
    ]
    assert_legible(sr.rsv(model).plot())


def test_a_path_is_highlighted():
    graph = sr.Diagram("Z -> X; Z -> Y; X -> Y")
    lines = graph.plot(highlight=["X", "Z", "Y"]).axes[0].lines
    assert [to_hex(line.get_color()) for line in lines].count(NEGATIVE) == 2


def test_a_tex_file_gets_tikz(tmp_path):
    flow = triangle(1, 2)
    flow.plot(tmp_path / "flow.tex")
    assert (tmp_path / "flow.tex").read_text(encoding="utf-8").strip() == flow.tikz()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"positions": {"X": (0, 0)}}, "no place for M, Y"),
        ({"positions": dict.fromkeys("XMY", (0, 0))}, "same position"),
        ({"positions": [1, 2]}, "maps each node"),
        ({"direction": "north"}, "right"),
        ({"direction": "down", "kind": "waterfall"}, "are for"),
    ],
)
def test_bad_placing(keywords, message):
    with pytest.raises(sr.Error, match=message):
        triangle(1, 2).plot(**keywords)


def test_a_long_chain_over_time_winds_down_the_page():
    picture = sr.examples.load("growth").plot()
    width, height = picture.get_size_inches()
    assert 1 / 2 < width / height < 2
    assert_legible(picture)
