"""Wrong proofs that a careless author might write. Each is refused, and its mended form is accepted."""

from fractions import Fraction
from math import inf

import pytest
import sympy as sp

from proofbook.checks import Refuted, Undecided, Vacuous, Wrong
from proofbook.checks._engine import solver, worker
from proofbook.proofs import (
    Eq,
    Implies,
    Ind,
    Inf,
    Max,
    Mean,
    Measure,
    Ne,
    Proof,
    Set,
    Sum,
    between_reals,
    calculation,
    cases,
    condition,
    cosh,
    define,
    det,
    dominated,
    dot,
    exp,
    eye,
    finite,
    index,
    induction,
    instance,
    integer,
    inv,
    log,
    lowest,
    matrix,
    monotone,
    natural,
    normal_moments,
    normal_tail,
    real,
    reals,
    rewrite,
    single_term,
    sqrt,
    trace,
    uniform_bound,
    witness,
)

x, y, t = reals("x y t")
k, m, d = integer("k"), integer("m"), natural("d")
i, j = index("i", 1, m), index("j", 1, m)
a = real("a", i)
A, B, v = matrix("A", d, d), matrix("B", d, d), matrix("v", d, 1)
E, dx = Mean(), Measure()
U, X, Y = E.normal("U"), E.function("X", moments=1), E.function("Y", moments=2)
f = dx.function("f", moments=1)
h = Set("H").variable("h")
risk, fits = real("R", h), condition("F", h)
gap = Inf(risk, h, fits)


def script(show, *given):
    return Proof("c", given=list(given), show=show, example={}, wrong=show)


# A goal that has an undefined term, and a hypothesis that mends it.
UNDEFINED = {
    "quotient": (Eq(t / t, 1), Ne(t, 0)),
    "root": (Eq(sqrt(t) ** 2, t), t >= 0),
    "logarithm": (Eq(exp(log(t)), t), t > 0),
    "negative power": (Eq(t * t**-1, 1), t > 0),
    "real power": (Eq(t**x * t**-x, 1), t > 0),
    "whole power": (Eq(t**k * t**-k, 1), Ne(t, 0)),
    "times zero": (Eq(0 * (1 / t), 0), t > 0),
    "in a definition": (Eq(define("one", t / t), 1), t > 0),
    "in a sum": (Implies(m >= 0, Eq(Sum(a / a, i), m)), a > 0),
    "in a mean": (Eq(E(Ind(X / X >= 1)), 1), X > 0),
    "in the chosen case": (Eq(cases(x > 0, t / t, 1), 1), t > 0),
    "in a premise": (Implies(t / t > 2, x > 0), t > 0),
    "inverse": (Eq(inv(A) * A, eye(d)), Ne(det(A), 0)),
    "inverse of a product": (Eq(inv(t * eye(d)) * t, eye(d)), t > 0),
    "inverse of a Gram matrix": (Eq(trace(inv(v * v.T) * v * v.T), d), lowest(v * v.T) > 0),
    "a sum that runs backwards": (Eq(Sum(1, i), m), m >= 0),
    "an index out of range": (Eq(a[k] - a[k], 0), (k >= 1) & (k <= m)),
    "a gap that may be infinite": (Eq(gap - gap, 0), finite(gap)),
}


@pytest.mark.parametrize("name", UNDEFINED)
def test_every_term_must_be_defined(name, logic_alone):
    goal, hypothesis = UNDEFINED[name]
    with pytest.raises(Undecided, match="may be undefined"):
        script(goal).qed()
    script(goal, hypothesis).qed()


def test_a_hypothesis_must_be_defined_too(logic_alone):
    with pytest.raises(Undecided, match="a hypothesis has a term that may be undefined"):
        script(x >= 1, x >= t / t).qed()


@pytest.mark.parametrize(
    "mean",
    [
        E(exp(U**2)),
        E(X**2),
        E(X * Y),
        E(Y**2 * U),
        E(exp(Y)),
        E(1 / (U**2)),
        dx(1),
        dx(f + 1),
        dx(f**2),
        dx(sqrt(abs(f))),
        dx(Max(f, 1)),
        dx(Ind(f > 0)),
    ],
    ids=str,
)
def test_a_mean_that_may_not_exist_is_refused(mean, logic_alone):
    with pytest.raises(Undecided, match="may be undefined"):
        script(Eq(mean - mean, 0)).qed()


@pytest.mark.parametrize(
    "mean",
    [
        E(exp(3 * abs(U)) * U**4),
        E(Y * U),
        E(Y**2 + X),
        E(sqrt(abs(X)) * Y),
        dx(Max(f, 0)),
        dx(f * Ind(f > 1)),
    ],
    ids=str,
)
def test_holder_shows_that_a_mean_exists(mean, logic_alone):
    script(Eq(mean - mean, 0)).qed()


def test_domination_shows_that_a_mean_exists(logic_alone):
    share = 1 / (1 + X**2)
    script(E(3 * share) <= 3).qed(dominated(E, share, 1), monotone(E, share <= 1))


def test_a_constant_does_not_come_out_of_an_infinite_measure(logic_alone):
    with pytest.raises(Undecided):
        script(dx(f) <= 1, f <= 1).qed(monotone(dx, f <= 1))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: x <= sp.Symbol("p", positive=True), "exact numbers"),
        (lambda: x <= 0.5, "float"),
        (lambda: script(x == x), "decided as True"),
        (lambda: script(sp.Integer(1) < 2), "decided as True"),
        (lambda: 0 <= x <= 1, "no truth value"),
        (lambda: script(x + 1), "expected a formula"),
        (lambda: A * v.T, "is a 1 by d matrix"),
        (lambda: A + 1, "does not apply"),
        (lambda: A <= B, "does not apply"),
        (lambda: a[x], "must be an integer"),
        (lambda: matrix("C", m, m), "natural"),
    ],
)
def test_what_hides_something_is_refused_as_it_is_written(write, message):
    with pytest.raises(TypeError, match=message):
        write()


def test_an_instance_is_typed(logic_alone):
    whole = script(k * k >= k).qed()
    with pytest.raises(TypeError, match="must be an integer"):
        whole({k: x})
    with pytest.raises(TypeError, match="must be a d by d matrix"):
        script(Eq(trace(A * B), trace(B * A))).qed()({A: v})
    with pytest.raises(Undecided, match="needs"):
        script(k >= 1).qed(script(2 * d > 1).qed()({d: k}))
    S = matrix("S", d, d, symmetric=True)
    with pytest.raises(Undecided, match="needs"):
        script(Eq(trace(A.T * B), trace(A * B))).qed(script(Eq(trace(S.T * B), trace(S * B))).qed()({S: A}))


def test_an_instance_keeps_its_class_and_its_law(logic_alone):
    square = script(E(Y**2) >= 0).qed(monotone(E, Y**2 >= 0))
    with pytest.raises(Undecided, match="needs"):
        script(E(X**2) >= 0).qed(square({Y: X}))
    centred = script(Eq(E(U), 0)).qed(normal_moments(U, U))
    with pytest.raises(Undecided, match="needs"):
        script(Eq(E(U + 1), 0)).qed(centred({U: U + 1}))
    bounded = E.function("C", moments=inf)
    with pytest.raises(ValueError, match="is bounded"):
        script(E(exp(bounded)) >= 0).qed(monotone(E, exp(bounded) >= 0))({bounded: U})


def test_an_undefined_value_does_not_meet_a_hypothesis_by_cancelling(logic_alone):
    nonzero = script(Ne(y, 0), Eq(x * y, 1)).qed()
    with pytest.raises(Undecided, match="undefined"):
        script(Ne(y, 0)).qed(nonzero({x: 1 / y}))


def test_a_threshold_cannot_depend_on_the_sample_point(logic_alone):
    tail = script(E(Ind(U >= t)) <= Fraction(1, 2), t > 0).qed(normal_tail(U, t))
    with pytest.raises(ValueError, match="depends on the sample point"):
        tail({t: abs(U) / 2})
    with pytest.raises(ValueError, match="depends on the sample point"):
        normal_tail(U, abs(U) / 2)


def test_a_bound_index_is_not_captured(logic_alone):
    constant = script(Eq(Sum(x, i), m * x), m >= 0).qed()
    with pytest.raises(Undecided):
        script(Eq(Sum(a, i), m * a), m >= 0).qed(constant({x: a}))


def test_a_premise_does_not_leak(logic_alone):
    with pytest.raises(Undecided, match="needs"):
        script(Implies(Y >= 1, E(Y) >= 1)).qed(monotone(E, Y >= 1))
    with pytest.raises(Undecided, match="needs"):
        script(Implies(a >= 1, Sum(a, i) >= m), m >= 1).qed(monotone(i, a >= 1))
    with pytest.raises(Undecided, match="needs"):
        script(Implies(Eq(a, 1), Eq(Sum(a, i), m)), m >= 1).qed(rewrite(Eq(a, 1)))
    p = script(x > 0)
    p.have(Implies(x > 1, x > 0))
    with pytest.raises(Undecided):
        p.qed()


def test_an_empty_range_shows_nothing(logic_alone):
    with pytest.raises(Undecided):
        script(x >= 0, x >= a**2).qed()
    with pytest.raises(Undecided):
        script(x >= 0, x >= a**2).qed(instance(x >= a**2, {i: 1}))
    with pytest.raises(Undecided, match="needs"):
        script(Eq(Sum(Ind(Eq(i, 1)), i), 1), m >= 0).qed(single_term(Sum(Ind(Eq(i, 1)), i), 1))
    script(x >= 0, x >= a**2, m >= 1).qed(instance(x >= a**2, {i: 1}))


def test_an_infimum_needs_a_witness_and_a_bound_to_be_finite(logic_alone):
    best = Set("H").member("g")
    with pytest.raises(Undecided, match="needs"):
        script(gap <= risk[best]).qed(witness(gap, best))
    script(2 * gap >= 0, risk >= 0, fits[best]).qed(
        witness(gap, best), uniform_bound(gap, 0), between_reals(gap, 0, risk[best])
    )


def test_induction_needs_its_first_case(logic_alone):
    n = index("n", 0)
    total = Sum(1 + 0 * x, index("l", 1, n))
    with pytest.raises(Undecided, match="induction on n"):
        script(Eq(total, n + 1)).qed(induction(n))


def test_matrices_do_not_commute(logic_alone):
    for claim in (
        Eq(A * B, B * A),
        Eq(trace(A * B), trace(A.T * B)),
        Eq(dot(v, A * B * v), dot(v, B * A * v)),
    ):
        with pytest.raises(Undecided):
            script(claim).qed()


def test_hypotheses_that_clash_behind_atoms_have_no_example():
    with pytest.raises(Vacuous, match="breaks the hypothesis"):
        Proof("c", given=cosh(t) < 1 + t**2 / 4, show=t > 5, example={t: 0}, wrong=t > 6)


def test_a_near_miss_must_be_false_at_the_example():
    statement = {"given": t >= 1, "show": t**2 >= 1, "example": {t: 3}}
    with pytest.raises(Vacuous, match="is not false"):
        Proof("c", **statement, wrong=t**2 >= 2)
    with pytest.raises(Vacuous, match="breaks the hypothesis"):
        Proof("c", **statement, wrong=Wrong("at 0", example={t: 0}))
    Proof(
        "c",
        **statement,
        wrong=[Wrong("2", t**2 >= 2, example={t: 1}), Wrong("for any t", given=[], example={t: 0})],
    )


def test_a_name_has_one_meaning_and_no_unknown_comes_in_later(logic_alone):
    p = script(define("w", x**2) >= 0)
    with pytest.raises(ValueError, match="two meanings"):
        p.have(define("w", x**4) >= 0)
    with pytest.raises(ValueError, match="two meanings"):
        script(natural("x") >= x)
    with pytest.raises(ValueError, match="the statement has no U"):
        p.have(E(U**2) >= 0)
    with pytest.raises(ValueError, match="not among its hypotheses"):
        script(x > 0, x > 0)


def test_a_line_can_be_held_to_the_lines_that_it_names(logic_alone):
    p = script(E(Y**2) + E(X * 0) >= -1)
    needed = p.have(E(Y**2) >= 0, monotone(E, Y**2 >= 0))
    other = p.have(Y**2 >= 0)
    with pytest.raises(Undecided):
        p.qed(other)
    with pytest.raises(Undecided, match="cites a line that was not shown"):
        p.qed(E(Y**2) >= 1)
    p.qed(needed)


def test_the_solver_runs_in_the_worker_and_is_bounded_by_a_count(logic_alone, monkeypatch):
    monkeypatch.setattr(solver, "implies", None)  # it is never called in this process
    script(x**2 >= 0).qed()
    p, q, r = sp.symbols("p q r", positive=True)
    hard = p**3 + q**3 + r**3 >= 3 * p * q * r
    monkeypatch.undo()
    assert [worker.call(60, solver.implies, [], hard, effort).proved for effort in (40, 10**6)] == [
        False,
        True,
    ]


def test_a_false_calculation_is_refused():
    with pytest.raises(Refuted):
        calculation(cosh(t) <= 1 + t**2 / 2, given=[t >= 0, t <= 1])


def test_a_calculation_holds_only_under_its_conditions(logic_alone):
    taylor = calculation(cosh(t) <= 1 + t**2, given=[t >= 0, t <= 1])
    with pytest.raises(Undecided):
        script(cosh(x) <= 1 + x**2, x >= 0).qed(taylor({t: x}))
    script(cosh(x) <= 1 + x**2, x >= 0, x <= 1).qed(taylor({t: x}))
