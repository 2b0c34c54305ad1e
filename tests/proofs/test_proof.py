"""What an author sees: records, errors, and scripts that can be run twice."""

import pytest

from proofbook.checks import Refuted, Undecided, Wrong
from proofbook.proofs import (
    Eq,
    Mean,
    Proof,
    Set,
    Sum,
    define,
    exp,
    index,
    instance,
    monotone,
    natural,
    prose,
    real,
    reals,
    recall,
    sqrt,
)
from proofbook.proofs.display import latex
from proofbook.proofs.record import ScriptEvidence

x, y = reals("x y")
m = natural("m")
i = index("i", 1, m)
a = real("a", i)


@pytest.fixture
def records(monkeypatch):
    published = []
    monkeypatch.setattr(ScriptEvidence, "publish", lambda self: published.append(self))
    return published


def total():
    return Proof(
        "p-1",
        given=a <= x,
        show=Sum(a, i) <= m * x,
        example={m: 2, a: [1, 3], x: 3},
        wrong=Sum(a, i) <= x,
        covers="statement",
    )


def test_a_record_counts_steps_and_names_what_it_used(records):
    result = total().qed(monotone(i, a <= x))
    p = Proof(
        "p-2",
        given=a <= 1,
        show=Sum(a, i) < 2 * m,
        example={m: 1, a: [1]},
        wrong=Wrong("as printed", Sum(a, i) < m, printed=True),
    )
    p.have(m < exp(m), prose("look at the graph"))
    p.qed(result({x: 1}))
    first, second = records
    assert (first.method, first.steps, first.in_prose, first.textbook) == ("proof", 1, 0, ["monotonicity"])
    assert (second.steps, second.in_prose, second.printed) == (2, 1, True)
    assert [line["prose"] for line in second.lines] == [True, False]
    assert second.uses == [{"claim": "p-1", "statement": first.statement}]


def test_the_formal_statement_shows_ranges_classes_and_definitions(records):
    E = Mean()
    square = define("S", Sum(E.function("X", i, moments=2) ** 2, i))
    Proof(
        "c",
        show=E(square) >= 0,
        example={m: 1, E: [1], E.function("X", i, moments=2): 1},
        wrong=E(square) >= 2,
    ).qed(prose("squares"))
    for part in (r"an integer $m \ge 1$", "$L^{2}$", r"for all $1 \le i \le m$", r"$S = \sum_{i=1}^{m}"):
        assert part in records[0].formal
    assert records[0].formal.count("for all") == 1


def test_a_primed_greek_name_is_typeset():
    assert real("pi'")._repr_latex_() == r"$\pi'$"


def test_a_recalled_statement_is_the_same_only_if_nothing_differs():
    proved = total().qed(monotone(i, a <= x)).digest
    assert recall("p-1", given=a <= x, show=define("s", Sum(a, i)) <= m * x).digest == proved
    assert recall("p-1", show=Sum(a, i) <= m * x).digest != proved
    assert recall("p-1", given=a <= x, show=Sum(a, i) < m * x).digest != proved


def test_a_cell_can_be_run_twice(records):
    p = total()
    for _ in range(2):
        p.have(a - x <= 0)
        p.qed(monotone(i, a <= x))
    assert records[0] == records[1]


def test_a_failed_line_is_not_kept_and_says_where_it_fails():
    p = total()
    with pytest.raises(
        Refuted, match=r"line 1 is false: a\[i\] <= x - 1\nAt m = 2, x = 3, with i = 2, the sides are 3 and 2"
    ):
        p.have(a <= x - 1)
    with pytest.raises(Undecided, match="the goal does not follow"):
        p.qed()


def test_a_line_that_holds_at_the_example_is_refuted_at_the_solvers_values():
    p = Proof("c", given=x >= 0, show=x <= x**2, example={x: 2}, wrong=x**3 <= x**2)
    with pytest.raises(Refuted, match="the goal is false") as caught:
        p.qed()
    assert 0 < caught.value.witness[x] < 1


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ({m: 2, x: 3}, "no value for a"),
        ({m: 2, a: 1, x: [3, 4]}, "x must be one number"),
        ({m: 1.5, a: 1, x: 3}, "whole number"),
        ({m: 3, a: [1, 2], x: 3}, "no value at i = 3"),
    ],
)
def test_a_bad_example_is_named(example, message):
    with pytest.raises(ValueError, match=message):
        Proof("c", given=a <= x, show=Sum(a, i) <= m * x, example=example, wrong=x < 0)


@pytest.mark.parametrize(
    ("term", "tex"),
    [
        (y + x - (1 - x), r"y + x - \left(1 - x\right)"),
        (x / x * 2, r"\frac{x}{x} \cdot 2"),
        (exp(-25 * x / 128), r"e^{-25\,x/128}"),
        ((-x) ** 2 * sqrt(y), r"{\left(-x\right)}^{2}\,\sqrt{y}"),
        (Sum(a + 1, i) * x, r"\left(\sum_{i=1}^{m} \left(a_{i} + 1\right)\right)\,x"),
        (Eq(define("b", a**2)[1], x), "b_{1} = x"),
    ],
)
def test_a_term_is_typeset_as_it_was_written(term, tex):
    assert latex(term) == tex


def test_a_random_index_is_not_tried_under_a_mean(logic_alone):
    E, inputs = Mean(), Set("S")
    place = inputs.variable("s")
    f, weight = real("f", place), E.function("p", place, moments=1)
    goal = f[inputs.member("y", E.point)] >= -1
    Proof("c", given=[f >= 0, E(weight) >= 0], show=goal, example={}, wrong=goal).qed()


def test_a_hypothesis_of_many_variables_can_be_instantiated(logic_alone):
    places = [index(name, 1, m) for name in "pqrs"]
    table = real("T", *places)
    goal = table[1, 1, m, m] >= 0
    Proof("c", given=table >= 0, show=goal, example={}, wrong=goal).qed(
        instance(table >= 0, dict(zip(places, (1, 1, m, m), strict=True)))
    )
