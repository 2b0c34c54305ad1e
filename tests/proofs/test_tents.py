"""Sums, means, normal vectors and earlier results together, on the tents of the facts paper."""

from fractions import Fraction

import numpy as np

from proofbook.checks import Wrong
from proofbook.proofs import (
    Eq,
    Implies,
    Ind,
    Max,
    Mean,
    Ne,
    Proof,
    Sum,
    define,
    dot,
    exp,
    eye,
    index,
    linear_form,
    matrix,
    monotone,
    natural,
    norm,
    normal,
    normal_tail,
    real,
    reals,
    rewrite,
    single_term,
    sqrt,
    variable,
)

s, h, t = reals("s h t")
tent = define("vartheta", (Max(t - s + h, 0) - 2 * Max(t - s, 0) + Max(t - s - h, 0)) / h, s, h, t)

d, m = natural("d"), natural("m")
mu, nu = index("mu", 1, m), index("nu", 1, m)
E = Mean()
code = matrix("Z", d, 1, mu)
fresh = E.normal("X", variance=eye(d))
z = variable("z", size=(d, 1))
w = define("w", sqrt(d) / 8)
direction = define(r"\hat Z", code / norm(code))
b = define("b", tent(norm(code), w, dot(direction, z)), z)
separated = [
    6 * w <= norm(code),
    norm(code) <= 10 * w,
    Implies(Ne(mu, nu), abs(dot(direction, code[nu])) <= w),
]
# Two codes of norm 6w at the cosine 1/6, in 1,024 dimensions.
crowded = {d: 1024, m: 2, code: np.pad([[24, 0], [4, np.sqrt(560)]], [(0, 0), (0, 1022)])}


def shape():
    show = [tent >= 0, tent <= 1, Implies(abs(t - s) >= h, Eq(tent, 0)), Eq(tent(s, h, s), 1)]
    return Proof("E.2", given=h > 0, show=show, example={s: 0, h: 1, t: 0}, wrong=tent < 1).qed()


def mass():
    p = Proof(
        "E.7",
        given=separated,
        show=E(b(fresh) ** 2) <= exp(-25 * d / 128),
        example=crowded,
        wrong=E(b(fresh) ** 2) <= exp(-27 * d / 128),
    )
    U = define("U", dot(direction, fresh))
    law = p.have(normal(E, U), linear_form(fresh, direction))
    p.have(b(fresh) ** 2 <= Ind(U >= 5 * w), shape()({s: norm(code), h: w, t: U}))
    return p.qed(monotone(E, b(fresh) ** 2 <= Ind(U >= 5 * w)), normal_tail(law, 5 * w))


def overlap():
    both = b(fresh) * b[nu](fresh)
    p = Proof(
        "E.8",
        given=separated,
        show=Implies(Ne(mu, nu), E(both) <= exp(-75 * d / 224)),
        example=crowded,
        wrong=Implies(Ne(mu, nu), E(both) <= exp(-85 * d / 224)),
    )
    U = define("U", dot(direction, fresh))
    rho = define("rho", dot(direction, direction[nu]))
    p.have(Implies(Ne(mu, nu), 6 * rho <= 1))
    law = p.have(normal(E, U + U[nu], 0, 2 + 2 * rho), linear_form(fresh, direction + direction[nu]))
    p.have((0 <= b(fresh)) & (b(fresh) <= Ind(U >= 5 * w)), shape()({s: norm(code), h: w, t: U}))
    p.have(E(both) <= E(Ind(U + U[nu] >= 10 * w)), monotone(E, both <= Ind(U + U[nu] >= 10 * w)))
    return p.qed(normal_tail(law, 10 * w, Fraction(7, 3)))


def test_tents_interpolate():
    a = real("a", mu)
    g = define("g", Sum(a * b, mu), z)
    p = Proof(
        "E.6",
        given=separated,
        show=Eq(g(code[nu]), a[nu]),
        example=crowded | {a: [1, 2]},
        wrong=Eq(g(code[nu]), Sum(a, mu)),
    )
    p.have(Eq(b(code), 1))
    p.have(Implies(Ne(mu, nu), Eq(b(code[nu]), 0)))
    p.qed(single_term(g(code[nu]), nu))


def test_the_mass_of_all_tents(capsys):
    delta, top = real("delta", mu), real("D")
    own, cross = exp(-25 * d / 128), exp(-75 * d / 224)
    g = define("g", Sum(delta * b(fresh), mu))
    p = Proof(
        "E.9",
        given=[*separated, abs(delta) <= top],
        show=E(g**2) <= top**2 * (m * own + m * (m - 1) * cross),
        example=crowded | {delta: [1, 1], top: 1},
        wrong=Wrong("27 for 25", E(g**2) <= m * exp(-27 * d / 128)),
    )
    gram = define("G", E(b(fresh) * b[nu](fresh)))
    p.have(b(fresh) >= 0)
    p.have(gram >= 0, monotone(E, b(fresh) * b[nu](fresh) >= 0))
    p.have(Implies(Eq(mu, nu), gram <= own), mass(), rewrite(Eq(nu, mu)))
    entry = p.have(gram <= cross + Ind(Eq(mu, nu)) * (own - cross), overlap())
    p.have(Eq(Sum(Ind(Eq(mu, nu)), nu), 1), single_term(Sum(Ind(Eq(mu, nu)), nu), mu))
    p.have(Eq(Sum(Ind(Eq(mu, nu)), mu, nu), m), monotone(mu, Eq(Sum(Ind(Eq(mu, nu)), nu), 1)))
    p.have(delta * delta[nu] <= top**2)
    p.qed(monotone([mu, nu], delta * delta[nu] * gram <= top**2 * entry.args[1]))
    assert "8 steps, all checked" in capsys.readouterr().out
