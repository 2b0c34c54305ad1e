"""False statements, each with the proof that a careless author might offer for it.

The example is switched off, since an author may well choose one at which the statement holds. An attempt
names the complaint that it must meet. Where it has a ``mend`` (more hypotheses) or an ``instead`` (another
goal), the same reasons must prove that, which shows that the attempt fails only for its one mistake.
"""

from fractions import Fraction
from math import inf

import pytest

from proofbook import proofs as P
from proofbook.checks import CheckFailed
from proofbook.proofs import Eq, Implies, Ind, Inf, Ne, Sum, Sup, cases, dot, exp, inv, log, norm, sqrt, trace
from proofbook.proofs.record import ScriptEvidence, formal

pytestmark = pytest.mark.usefixtures("logic_alone")

x, y, t = P.reals("x y t")
k, m, q, n, d = P.integer("k"), P.integer("m"), P.integer("q"), P.natural("n"), P.natural("d")
i, j, r = P.index("i", 1, n), P.index("j", 1, n), P.index("r", 1, d)
few, step = P.index("l", 1, m), P.index("s", 0)  # the first may have no values
upto = P.index("u", 1, step)
a, b, c, chain = P.real("a", i), P.real("b", i), P.real("c", few), P.real("w", step)
turn, r2 = P.integer("pi", i), P.index("r2", 1, d)
z, share = P.variable("z"), P.variable("p", 0, 1)
g, arrow = P.real("g", z), P.variable("xi", size=(d, 1))
A, B, v, wide = P.matrix("A", d, d), P.matrix("B", d, d), P.matrix("v", d, 1), P.matrix("W", d, n)
E, F, dx = P.Mean(), P.Mean("F"), P.Measure()
X, Y, raw = E.function("X", moments=2), E.function("Y", moments=2), E.function("R")
other, f = F.function("O", moments=2), dx.function("f", moments=1)
U, V, Z = E.normal("U"), E.normal("V"), E.normal("Z", variance=P.eye(d))
draws = E.function("D", i, moments=inf)
apart = P.independent(E, draws, i)
h, chosen = P.Set("H").variable("h"), P.Set("H").member("o")
risk, loss, fits = P.real("L", h), P.real("M", h), P.condition("fits", h)
best, top = Inf(risk, h, fits), Sup(g, z)
half = Fraction(1, 2)

FOLLOW = "^c: the goal does not follow"
DEFINED = "^c: .* may be undefined"
REFUTED = "the claim fails|the sides are|the smaller side is the larger"
NEEDS = "^c: .* needs what does not follow"


def script(show, given=(), claim="c"):
    return P.Proof(claim, given=given, show=show, example={}, wrong=show)


def lemma(show, given=(), *reasons):
    return script(show, given, "lemma").qed(*reasons)


def attempt(name, complaint, show, given=(), by=list, mend=None, instead=None):
    return pytest.param(complaint, show, list(given), by, mend, instead, id=name)


# fmt: off
DOMAINS = [
    attempt("cancel a factor", FOLLOW, Eq(x, y), [Eq(t * x, t * y)], mend=[t > 0]),
    attempt("divide by a difference", DEFINED, Eq((x**2 - y**2) / (x - y), x + y), mend=[x > y]),
    attempt("divide by a square", DEFINED, 1 / x**2 > 0, mend=[x < 0]),
    attempt("divide by zero itself", DEFINED, Eq(x / (y - y), 0)),
    attempt("flip reciprocals", FOLLOW, 1 / y < 1 / x, [x < y, Ne(x * y, 0)], mend=[x > 0]),
    attempt("root of a square", FOLLOW, Eq(sqrt(x**2), x), mend=[x >= 0]),
    attempt("root of a product", DEFINED, Eq(sqrt(x * y), sqrt(x) * sqrt(y)), [x * y > 0], mend=[x > 0]),
    attempt("log of a square", DEFINED, Eq(log(x**2), 2 * log(x)), [Ne(x, 0)], mend=[x > 0]),
    attempt("log at zero", DEFINED, log(x) <= x - 1, [x >= 0], mend=[x > 0]),
    attempt("power of a power", FOLLOW, Eq((x**2) ** half, x), instead=Eq((x**2) ** half, abs(x))),
    attempt("cube root", DEFINED, x ** Fraction(1, 3) >= 0, mend=[x >= 0]),
    attempt("zero to the zero", FOLLOW, Eq(x**k, 0), [Eq(x, 0), k >= 0], mend=[k >= 1]),
    attempt("lower a power at zero", FOLLOW, Eq(x ** (k - 1), 0), [Eq(x, 0), k >= 1], mend=[k >= 2]),
    attempt("a signed power", FOLLOW, x**k > 0, [Ne(x, 0)], mend=[x > 0]),
    attempt("a real as an integer", FOLLOW, x >= 1, [x > 0], instead=P.ceiling(x) >= 1),
    attempt("halve an integer", FOLLOW, Eq(2 * P.floor(k / 2), k), instead=2 * P.floor(k / 2) <= k),
    attempt("the wrong case", DEFINED, cases(x >= 0, x / x, 1) > 0, instead=cases(x > 0, x / x, 1) > 0),
    attempt("two cases cancel each other", FOLLOW,
            Eq(cases(x >= 0, 1 / Ind(y >= 0), 0) * cases(y >= 0, 1 / Ind(x >= 0), 0), 1), [Eq(x, y)],
            mend=[x >= 0]),
    attempt("a late guard", DEFINED, (x / x > 0) | Eq(x, 0), instead=Eq(x, 0) | (x / x > 0)),
    attempt("a case cancels its own indicator", FOLLOW, Eq(cases(x >= 0, 1 / Ind(x >= 0), 0), 1),
            mend=[x >= 0]),
    attempt("a real power of any base", DEFINED, x**y >= 0, [Eq(y, 2)], lambda: [P.rewrite(Eq(y, 2))],
            mend=[x > 0]),
]

stack = P.matrix("C", d, d, few)
form = v.T * stack * v
SUMS = [
    attempt("an empty sum is positive", FOLLOW, Sum(exp(c), few) > 0, [m >= 0],
            lambda: [P.monotone(few, exp(c) >= 0)], instead=Sum(exp(c), few) >= 0),
    attempt("average nothing", FOLLOW, Eq(Sum(1 / m, few), 1), [m >= 0],
            mend=[m >= 1]),
    attempt("average nothing, behind a factor", FOLLOW, Eq(Sum(c / (m * c), few), 1), [m >= 0, c > 0],
            mend=[m >= 1]),
    attempt("normalise nothing", FOLLOW, Eq(Sum(c**2 / (c * Sum(c, few)), few), 1),
            [m >= 0, Ne(c * Sum(c, few), 0)], mend=[m >= 1]),
    attempt("two empty sums cancel", FOLLOW, Eq(Sum(1 / q, few) * Sum(1 / m, P.index("o", 1, q)), 1),
            [m >= 0, Eq(m, q)], mend=[m >= 1]),
    attempt("normalise no matrices", FOLLOW, Eq(trace(Sum(form * inv(Sum(form, few)), few)), 1),
            [m >= 0, Implies(m >= 1, P.det(Sum(form, few)) > 0)], mend=[m >= 1]),
    attempt("normalise by no matrices", FOLLOW,
            Eq(trace(Sum(form * inv(v.T * Sum(stack, few) * v), few)), 1),
            [m >= 0, Implies(m >= 1, P.det(v.T * Sum(stack, few) * v) > 0)], mend=[m >= 1]),
    attempt("average no matrices", FOLLOW, Eq(Sum(c / (m * c) * A, few), A), [m >= 0, c > 0], mend=[m >= 1]),
    attempt("an empty sum vouches for a divisor", FOLLOW, Ne(t, 0), [m >= 0],
            lambda: [lemma(Sum(1 / c**2, few) >= 0, [m >= 0, Implies(few >= 1, Ne(c, 0))],
                           P.monotone(few, 1 / c**2 >= 0))({c: t, m: 0})]),
    attempt("a sum up to its own index", FOLLOW, Implies(few >= 1, chain[m + 1] > 0),
            [m >= 1, chain[few] > 0, chain[m + 1] >= 0],
            lambda: [lemma(Sum(log(c), few) <= Sum(c, few), [m >= 0, c > 0], P.monotone(few, log(c) <= c))(
                {m: few, c: chain[few]})]),
    attempt("a sum of products", FOLLOW, Eq(Sum(a * b, i), Sum(a, i) * Sum(b, i)),
            instead=Eq(Sum(a * b[j], i, j), Sum(a, i) * Sum(b, i))),
    attempt("the diagonal for the square", FOLLOW, Eq(Sum(a * a[j], i, j), Sum(a * a, i, j))),
    attempt("pull out a term", FOLLOW, Eq(Sum(a * b, i), a * Sum(b, i)),
            instead=Eq(Sum(a[j] * b, i), a[j] * Sum(b, i))),
    attempt("an index escapes", FOLLOW, Eq(Sum(a, i), n * a), instead=Eq(Sum(a[j], i), n * a[j])),
    attempt("shift past the end", DEFINED, a[i + 1] >= 0, [a >= 0], instead=Implies(i < n, a[i + 1] >= 0)),
    attempt("count from zero", DEFINED, a[0] >= 0, [a >= 0], instead=a[1] >= 0),
    attempt("one term for all", FOLLOW, a >= 0, [a[1] >= 0], instead=2 * a[1] >= 0),
    attempt("a shorter range for a longer", FOLLOW, a >= 0, [a[P.index("o", 2, n)] >= 0]),
    attempt("capture in a definition", FOLLOW, Eq(P.define("S", Sum(a * b[j], i), j)[i], Sum(a * b, i)),
            instead=Eq(P.define("S", Sum(a * b[j], i), j)[i], b * Sum(a, i))),
    attempt("capture by subs", FOLLOW, Eq(Sum(x * a, i).subs({x: a}), Sum(a**2, i)),
            instead=Eq(Sum(x * a, i).subs({x: a}), a * Sum(a, i))),
    attempt("exchange a triangle", "neither range may depend", x > 0,
            by=lambda: [P.exchange(i, P.index("o", 1, i), a)]),
    attempt("a sum without a first term", "two ends", x > 0, by=lambda: [Sum(1, P.index("o", None, n)) > 0]),
    attempt("a matrix of size zero", "a matrix size is", x > 0, by=lambda: [Eq(trace(P.eye(0)), 1)]),
    attempt("a dimension of zero", NEEDS, 0 * x > 0, by=lambda: [lemma(2 * n > 0)({n: 0})]),
]

EXTREMA = [
    attempt("an infimum is attained", FOLLOW, Inf(risk, h) > 0, [risk > 0],
            lambda: [P.uniform_bound(Inf(risk, h), 0)], instead=Inf(risk, h) >= 0),
    attempt("an infimum over nothing", FOLLOW, best <= Sup(risk, h, fits)),
    attempt("an unbounded infimum", DEFINED, Inf(z, z) - 1 < Inf(z, z)),
    attempt("the least of no numbers", DEFINED, Inf(c, few) < Inf(c, few) + 1, [m >= 0], mend=[m >= 1]),
    attempt("infima add", FOLLOW, Eq(Inf(a + b, i), Inf(a, i) + Inf(b, i))),
    attempt("a sign leaves an infimum", FOLLOW, Eq(Inf(-a, i), -Inf(a, i))),
    attempt("minimax", FOLLOW, Eq(Inf(Sup(a * b[j], i), j), Sup(Inf(a * b[j], j), i))),
    attempt("forget the constraint", FOLLOW, Eq(best, Inf(risk, h))),
    attempt("a witness out of range", NEEDS, Inf(share, share) <= x,
            by=lambda: [P.witness(Inf(share, share), x)], mend=[x >= 0, x <= 1]),
    attempt("a witness as a lower bound", FOLLOW, Inf(risk, h) >= risk[chosen],
            by=lambda: [P.witness(Inf(risk, h), chosen)], instead=Inf(risk, h) <= risk[chosen]),
    attempt("a bound that holds the bound variable", NEEDS, Inf(risk, h) >= loss, [risk >= loss],
            lambda: [P.uniform_bound(Inf(risk, h), loss)]),
    attempt("an infinite witness", DEFINED, Inf(x, z, z >= top) <= x,
            by=lambda: [P.witness(Inf(x, z, z >= top), top)], mend=[P.finite(top)]),
    attempt("an infinite instance", DEFINED, x > 0, [z < top], lambda: [P.instance(z < top, {z: top})]),
    attempt("an infinite value for a real", DEFINED, top <= t,
            by=lambda: [lemma((x <= t) | (x > t))({x: top})]),
    attempt("finite between infinities", DEFINED, P.finite(top), by=lambda: [P.between_reals(top, top, top)]),
]

count = P.index("o", 1, 1 + Ind(draws[1] > 0))  # a range that is random
MEANS = [
    attempt("means multiply", FOLLOW, Eq(E(X * Y), E(X) * E(Y)), instead=Eq(E(X * E(Y)), E(X) * E(Y))),
    attempt("two normals are independent", FOLLOW, Eq(E(U * V), 0), by=lambda: [P.normal_moments(U, U)]),
    attempt("a mean at every point", FOLLOW, X >= 0, [E(X) >= 0]),
    attempt("a random factor leaves a mean", FOLLOW, Eq(E(X * Y), X * E(Y))),
    attempt("a function with no class", DEFINED, Eq(E(raw - 1), E(raw) - 1), mend=[P.integrable(E, raw)]),
    attempt("split a mean that exists", DEFINED, Eq(E(raw + (X - raw)), E(raw) + E(X - raw)),
            mend=[P.integrable(E, raw)]),
    attempt("a third moment", DEFINED, E(abs(X) ** 3) >= 0, by=lambda: [P.monotone(E, abs(X) ** 3 >= 0)],
            mend=[P.integrable(E, abs(X) ** 3)]),
    attempt("a mean of a logarithm", DEFINED, E(log(X)) <= E(X), [X > 0],
            lambda: [P.monotone(E, log(X) <= X)],
            mend=[P.integrable(E, log(X))]),
    attempt("a product of normals in an exponent", DEFINED, E(exp(U * V)) >= 0,
            by=lambda: [P.monotone(E, exp(U * V) >= 0)]),
    attempt("a supremum of integrable functions", DEFINED, P.integrable(E, Sup(z * X, z))),
    attempt("a measure of mass one", FOLLOW, Eq(dx(x), x), [P.integrable(dx, x)]),
    attempt("an iterated mean", DEFINED, Eq(0 * F(E(E.function("J", F.point, moments=1))), 0)),
    attempt("one space for another", FOLLOW, Eq(F(X), E(X)), instead=Eq(F(X), X)),
    attempt("merge two spaces", "two spaces", Eq(E(X * X), E(X) ** 2),
            by=lambda: [lemma(Eq(E(F(X * other)), E(X) * F(other)),
                              [P.integrable(E, F(X * other))])({F: E, other: X})]),
    attempt("a measure for a probability", "its own kind", Eq(dx(1), 1),
            by=lambda: [lemma(Eq(E(1), 1))({E: dx})]),
    attempt("a random value for a constant", "depends on the sample point", Eq(E(X), X),
            by=lambda: [lemma(Eq(E(x), x))({x: X})]),
    attempt("rewrite under a mean at one point", NEEDS, Implies(Eq(X, 0), Eq(E(X), 0)),
            by=lambda: [P.rewrite(Eq(X, 0))]),
    attempt("a random number of factors", "depends on the sample point",
            Eq(E(P.Product(draws[count], count)), P.Product(E(draws[count]), count)),
            [n >= 2, P.independent(E, draws[count], count)],
            lambda: [P.factorise(P.independent(E, draws[count], count), draws[count])]),
]

MATRICES = [
    attempt("a binomial square", FOLLOW, Eq((A + B) * (A + B), A * A + 2 * A * B + B * B),
            instead=Eq((A + B) * (A + B), A * A + A * B + B * A + B * B)),
    attempt("transpose in order", FOLLOW, Eq((A * B).T, A.T * B.T), instead=Eq((A * B).T, B.T * A.T)),
    attempt("invert in order", FOLLOW, Eq(inv(A * B), inv(A) * inv(B)), [P.det(A) > 0, P.det(B) > 0],
            instead=Eq(inv(A * B), inv(B) * inv(A))),
    attempt("permute a trace", FOLLOW, Eq(trace(A * A * B * B), trace(A * B * A * B)),
            instead=Eq(trace(A * A * B * B), trace(A * B * B * A))),
    attempt("the trace of a square", FOLLOW, trace(A * A) >= 0, instead=dot(A, A) >= 0),
    attempt("cancel a singular matrix", FOLLOW, Eq(v, 0), [Eq(A * v, 0)]),
    attempt("a nonzero matrix has an inverse", DEFINED, Eq(inv(A) * A, P.eye(d)), [Ne(A, 0)],
            mend=[P.det(A) < 0]),
    attempt("invert a sum", DEFINED, Eq(inv(A + B) * (A + B), P.eye(d)), [P.det(A) > 0, P.det(B) > 0],
            mend=[P.det(A + B) > 0]),
    attempt("a projection is the identity", FOLLOW, Eq(wide * inv(wide.T * wide) * wide.T, P.eye(d)),
            [P.det(wide.T * wide) > 0], instead=Eq(trace(wide * inv(wide.T * wide) * wide.T), n)),
    attempt("the wrong identity", FOLLOW, Eq(trace(P.eye(d)), trace(P.eye(n))), mend=[Eq(d, n)]),
    attempt("a scalar leaves a determinant", FOLLOW, Eq(P.det(2 * A), 2 * P.det(A))),
    attempt("a negative operator norm", FOLLOW, Eq(P.opnorm(x * P.eye(d)), x), mend=[x >= 0]),
    attempt("swap a Kronecker product", FOLLOW, Eq(P.kron(A, B), P.kron(B, A))),
    attempt("stack rows for columns", FOLLOW, Eq(P.vec(A), P.vec(A.T))),
    attempt("a unit vector past the end", DEFINED, Eq(dot(P.unit(2, d), P.unit(2, d)), 1),
            by=lambda: [P.coordinates(P.unit(2, d), P.unit(2, d))], mend=[d >= 2]),
    attempt("the trace of an oblong", "is a d by n matrix", x > 0, by=lambda: [trace(wide) > 0]),
    attempt("an outer for an inner product", "does not apply", x > 0, by=lambda: [Eq(v * v.T, v.T * v)]),
    attempt("a size that does not follow its matrix", "must be a", x > 0,
            by=lambda: [lemma(Eq(trace(A * B), trace(B * A)))({A: wide, B: wide.T})]),
]

LOGIC = [
    attempt("induction with no step", NEEDS, chain >= 0, [chain[0] >= 0], lambda: [P.induction(step)],
            mend=[chain[step + 1] >= chain]),
    attempt("induction from the wrong start", NEEDS, chain >= 0, [chain[1] >= 0, chain[step + 1] >= chain],
            lambda: [P.induction(step)], mend=[chain[0] >= 0]),
    attempt("all horses", NEEDS, Eq(chain, 0),
            [Eq(chain[0], 0), Implies(step >= 1, Eq(chain[step + 1], chain))],
            lambda: [P.induction(step)], mend=[Eq(chain[1], 0)]),
    attempt("induction backwards", NEEDS, chain >= 0, [chain[0] >= 0, chain >= chain[step + 1]],
            lambda: [P.induction(step)]),
    attempt("induction under a premise", NEEDS, Implies(step >= 1, chain >= 0), [chain[step + 1] >= chain],
            lambda: [P.induction(step)], mend=[chain[1] >= 0]),
    attempt("induction on a real", "an index with a first value", share <= 0,
            by=lambda: [P.induction(share)]),
    attempt("induction with a dependent index", "no index whose range", upto + step <= 0,
            by=lambda: [P.induction(step)]),
    attempt("a converse", FOLLOW, x > 0, [Implies(x > 0, y > 0), y > 0]),
    attempt("for all splits over or", FOLLOW, (a >= 0) | (a[j] < 0), instead=(a >= 0) | (a < 0)),
    attempt("generalise a premise", FOLLOW, Implies(a > 0, a[j] > 0)),
    attempt("an instance out of range", FOLLOW, g(2) >= 0, [g(share) >= 0],
            lambda: [P.instance(g(share) >= 0, {share: 2})]),
    attempt("an instance of a premise", NEEDS, Implies(g > 0, g(1) > 0),
            by=lambda: [P.instance(g > 0, {z: 1})]),
    attempt("an undefined instance", DEFINED, Ne(t, 0), [Ne(z * t, 1)],
            lambda: [P.instance(Ne(z * t, 1), {z: 1 / t})]),
    attempt("cite the goal", "cites a line that was not shown", x > 0, by=lambda: [x > 0]),
    attempt("rewrite by a wish", NEEDS, x >= 0, [y > 0], lambda: [P.rewrite(Eq(x, y**2))],
            mend=[Eq(x, y**2)]),
    attempt("rewrite beyond a range", "rewrite found no", Eq(Sum(upto, upto).subs({step: 3}), 3),
            by=lambda: [P.rewrite(Eq(upto, 1))]),
    attempt("recall without its hypothesis", NEEDS, x**3 >= 0,
            by=lambda: [P.recall("lemma", given=t >= 0, show=t**3 >= 0)({t: x})], mend=[x >= 0]),
    attempt("recall a family at one index", NEEDS, Implies(b >= 0, Sum(b, i) >= 0),
            by=lambda: [P.recall("lemma", given=a >= 0, show=Sum(a, i) >= 0)({a: b})]),
    attempt("swap symbols one at a time", FOLLOW, y < x, [x < y],
            lambda: [lemma(2 * x < 2 * y, x < y)({x: x, y: y})], instead=x <= y),
    attempt("a value for a term", "is not a symbol of", x >= 0, by=lambda: [lemma(t**2 >= 0)({t**2: x})]),
    attempt("a range changes under its family", "give it a value too", Sum(a, i) >= 0,
            by=lambda: [P.recall("lemma", given=a >= 0, show=Sum(a, i) >= 0)({n: d})]),
    attempt("a declaration is smuggled in", "the statement has no", x >= 1, by=lambda: [lemma(2 * n >= 2)]),
    attempt("a result as a calculation", "id of a claim", x > 0, by=lambda: [P.Result("", (), x > 0)]),
    attempt("words as a reason", "a reason is a line", x > 0, by=lambda: ["obvious"]),
    attempt("prose without words", "takes the argument", x > 0, by=lambda: [P.prose(" ")]),
    attempt("a float exponent", "is a float", x > 0, by=lambda: [x ** (1 / 2) >= 0]),
    attempt("a float range", "is a float", x > 0, by=lambda: [P.variable("o", 0, 0.1) >= 0]),
    attempt("a rounded constant", FOLLOW, P.pi <= Fraction(314159265, 10**8) + 0 * x,
            instead=P.pi >= Fraction(314159265, 10**8) + 0 * x),
    attempt("Python's max", "no truth value", x > 0, by=lambda: [max(x, y) >= x]),
    attempt("Python's !=", "decided as True", x > 0, by=lambda: [Implies(x != 0, x**2 > 0)]),
    attempt("a calculation confuses primes", REFUTED, P.real("x'") <= x,
            by=lambda: [P.calculation(P.real("x'") <= x)]),
    attempt("a calculation cancels", DEFINED, x / x >= 1, by=lambda: [P.calculation(x / x >= 1)],
            mend=[x > 0]),
    attempt("a calculation merges two means", REFUTED, E(X) <= E(Y),
            by=lambda: [P.calculation(E(X) <= E(Y))]),
    attempt("a calculation misses a spike", REFUTED, exp(-(10**6) * (3 * x - 1) ** 2) <= half,
            by=lambda: [P.calculation(exp(-(10**6) * (3 * x - 1) ** 2) <= half)]),
    attempt("a calculation misses a point", REFUTED, Eq(Ind(Eq(x, 7)), 0),
            by=lambda: [P.calculation(Eq(Ind(Eq(x, 7)), 0))]),
    attempt("a calculation that is not strict", REFUTED, x * x > 0, by=lambda: [P.calculation(x * x > 0)]),
    attempt("a calculation for integers", "must be an integer", x**2 >= x,
            by=lambda: [P.calculation(k**2 >= k)({k: x})]),
]

TEXTBOOK = [
    attempt("monotone, unshown", NEEDS, Sum(a, i) <= Sum(b, i), by=lambda: [P.monotone(i, a <= b)],
            mend=[a <= b]),
    attempt("monotone, strictly", "monotone takes", Sum(c, few) > 0, [m >= 0, c > 0],
            lambda: [P.monotone(few, c > 0)]),
    attempt("Cauchy-Schwarz without squares", DEFINED, dx(f * f) >= 0,
            by=lambda: [P.cauchy_schwarz(f, f, over=dx)], mend=[P.integrable(dx, f**2)]),
    attempt("triangle without a mean", DEFINED, abs(E(raw)) <= E(abs(raw)),
            by=lambda: [P.triangle(raw, over=E)],
            mend=[P.integrable(E, raw)]),
    attempt("dominated on one side", NEEDS, P.integrable(E, raw), [raw <= 1],
            lambda: [P.dominated(E, raw, 1)],
            mend=[raw >= 0]),
    attempt("dominated by a constant", NEEDS, P.integrable(dx, Ind(f > 0)),
            by=lambda: [P.dominated(dx, Ind(f > 0), 1)]),
    attempt("Fubini without Tonelli", DEFINED, x > 0 * E(F(X * other)),
            by=lambda: [P.exchange(E, F, X**3 * other)]),
    attempt("a single term of many", NEEDS, Eq(Sum(a, i), a[1]), by=lambda: [P.single_term(Sum(a, i), 1)],
            mend=[Eq(n, 1)]),
    attempt("one term of a signed sum", NEEDS, Sum(a, i) >= a[1], by=lambda: [P.one_term(Sum(a, i), 1)],
            mend=[a >= 0]),
    attempt("one term past the end", NEEDS, Sum(i, i) >= 2, by=lambda: [P.one_term(Sum(i, i), 2)],
            mend=[n >= 2]),
    attempt("the last term of nothing", FOLLOW, Sum(exp(few), few) >= exp(m), [m >= 0],
            lambda: [P.last_term(Sum(exp(few), few))]),
    attempt("reorder with repeats", NEEDS, Eq(Sum(a[turn], i), Sum(a, i)), [turn >= 1, turn <= n],
            lambda: [P.permute(Sum(a, i), i, turn)], mend=[Implies(Eq(turn, turn[j]), Eq(i, j))]),
    attempt("reorder by a shift", NEEDS, Eq(Sum(i + 1, i), Sum(i, i)),
            by=lambda: [P.permute(Sum(i, i), i, i + 1)]),
    attempt("telescope past the end", DEFINED, Eq(Sum(a, i), 0), by=lambda: [P.telescope(a, i)]),
    attempt("a product of signed terms", DEFINED, P.Product(a, i) > 0,
            by=lambda: [P.product_as_sum(P.Product(a, i))], mend=[a > 0]),
    attempt("Rayleigh without a sign", FOLLOW, dot(v, A * v) >= 0, by=lambda: [P.rayleigh(A, v)],
            mend=[P.lowest(A) >= 0]),
    attempt("coercive along one vector", NEEDS, Implies(dot(arrow, A * arrow) >= 0, P.lowest(A) >= 0),
            by=lambda: [P.coercive(A, arrow, 0)], mend=[dot(arrow, A * arrow) >= 0]),
    attempt("coercive at a fixed vector", "a variable vector", P.lowest(A) >= 0, [dot(v, A * v) >= 0],
            lambda: [P.coercive(A, v, 0)]),
    attempt("definite from semidefinite", NEEDS, P.det(A) > 0, [P.lowest(A) >= 0], lambda: [P.definite(A)],
            mend=[P.lowest(A) > 0]),
    attempt("operator norms alone", FOLLOW, norm(A * B) <= P.opnorm(A) * P.opnorm(B),
            by=lambda: [P.operator_norm(A, B)], instead=norm(A * B) <= P.opnorm(A) * norm(B)),
    attempt("Kronecker without symmetry", FOLLOW, P.lowest(P.kron(A, B)) > 0,
            [P.lowest(A) > 0, P.lowest(B) > 0],
            lambda: [P.kronecker(A, B)], mend=[Eq(A.T, A), Eq(B.T, B)]),
    attempt("too few coordinates", NEEDS, Eq(dot(v, v), 0 * n), by=lambda: [P.coordinates(v, v, over=i)]),
    attempt("a random linear form", "not random", P.normal(E, V * U, 0, 1), by=lambda: [P.linear_form(U, V)]),
    attempt("a linear form of anything", NEEDS, P.normal(E, 2 * X, 0, 4),
            by=lambda: [P.linear_form(P.normal(E, X), 2)], mend=[P.normal(E, X)]),
    attempt("a tail on the near side", NEEDS, E(Ind(U >= t)) <= exp(-(t**2) / 2) / 2,
            by=lambda: [P.normal_tail(U, t)], mend=[t > 0]),
    attempt("a tail with too small a variance", NEEDS, E(Ind(U >= 1)) <= exp(-1 / (2 * t)) / 2, [t > 0],
            lambda: [P.normal_tail(U, 1, t)], mend=[t >= 1]),
    attempt("moments with a random coefficient", "not a polynomial", Eq(E(V * U), 0),
            by=lambda: [P.normal_moments(U, V * U)]),
    attempt("chi-squared at the pole", NEEDS, P.integrable(E, exp(t * norm(Z) ** 2)), [t <= half],
            lambda: [P.chi_squared(Z, t)], mend=[t < half]),
    attempt("chi-squared off centre", NEEDS, P.integrable(E, exp(X**2 / 4)), [P.normal(E, X, 0, 9)],
            lambda: [P.chi_squared(P.normal(E, X, 0, 9), half / 2)]),
    attempt("correlated normals", NEEDS, P.independent(E, dot(A * P.unit(r, d), Z), r),
            by=lambda: [P.uncorrelated(Z, A * P.unit(r, d), r)],
            mend=[Implies(Ne(r, r2), Eq(dot(A * P.unit(r, d), A * P.unit(r2, d)), 0))]),
    attempt("normal one by one", "must not depend on",
            P.independent(E, dot(v, E.normal("N", r, variance=A)), r),
            by=lambda: [P.uncorrelated(E.normal("N", r, variance=A), v, r)]),
    attempt("a Kronecker determinant of oblongs", "'det' does not apply", P.det(P.kron(wide, wide.T)) > 0,
            by=lambda: [P.kronecker_det(wide, wide.T)]),
    attempt("stack without a transpose", FOLLOW, Eq(P.vec(A * B * A), P.kron(A, A) * P.vec(B)),
            by=lambda: [P.stacking(A, B, A)], instead=Eq(P.vec(A * B * A), P.kron(A.T, A) * P.vec(B))),
    attempt("factorise without independence", NEEDS, Eq(E(P.Product(draws, i)), P.Product(E(draws), i)),
            by=lambda: [P.factorise(apart, draws)], mend=[apart]),
    attempt("factorise a square", FOLLOW, Eq(E(draws * draws[j]), E(draws) * E(draws[j])), [apart],
            lambda: [P.factorise(apart, draws, j)],
            instead=Implies(Ne(i, j), Eq(E(draws * draws[j]), E(draws) * E(draws[j])))),
    attempt("factorise a shared factor", "random only through", x > 0, [apart],
            lambda: [P.factorise(apart, draws * draws[1])]),
    attempt("freeze a variable against itself", NEEDS, E(draws * draws[j]) <= 0, [apart, Eq(E(draws), 0)],
            lambda: [P.freeze(apart, j, z, E(z * draws[j]) <= 0)],
            instead=Implies(Ne(i, j), E(draws * draws[j]) <= 0)),
    attempt("freeze beyond the range", NEEDS, Implies(Ne(i, j), E(draws * draws[j]) <= 1),
            [apart, Eq(E(draws), 1)], lambda: [P.freeze(apart, j, share, E(share * draws[j]) <= 1)],
            mend=[draws >= 0, draws <= 1]),
]
# fmt: on


@pytest.mark.parametrize(
    ("complaint", "show", "given", "by", "mend", "instead"),
    [*DOMAINS, *SUMS, *EXTREMA, *MEANS, *MATRICES, *LOGIC, *TEXTBOOK],
)
def test_a_false_proof_is_refused(complaint, show, given, by, mend, instead):
    with pytest.raises((CheckFailed, TypeError, ValueError), match=complaint):
        script(show, given).qed(*by())
    if mend is not None:
        script(show, given + mend).qed(*by())
    if instead is not None:
        script(instead, given).qed(*by())


@pytest.mark.parametrize(
    "show",
    [
        P.natural("x") > x * 0,
        P.real("alpha") - P.real(r"\alpha") < 1,
        P.real("x1") - P.real("x_1") < 1,
        P.variable("omega", 0, 1) <= P.real("omega"),
        P.index("i", 1, 2) <= i,
        P.define("x", y**2) >= x,
        Eq(P.define("T", a - b[j], i, j)[1, 2], P.define("T", a - b[j], j, i)[2, 1]),
        Eq(P.Measure("F")(0), F(0)),
    ],
    ids=str,
)
def test_two_things_cannot_be_printed_alike(show):
    with pytest.raises(ValueError, match="two meanings"):
        script(show)


def test_a_definition_is_not_printed_for_what_it_no_longer_means():
    square = P.define("w", x**2)
    assert "**Then** ${y}^{2} = y\\,y$" in formal(lemma(Eq(square.subs({x: y}), y * y)))
    shifted = P.define("f", x + y, x)
    assert (str(shifted(y)), str(shifted(y).subs({y: 2}))) == ("f(y)", "2 + 2")


def test_a_statement_defines_exactly_the_names_that_it_prints():
    square = P.define("w", x**2)
    assert "**Write**" not in formal(lemma(Eq(square.subs({x: y}), y * y)))
    outer = P.define("f", square + 1, x)
    assert "**Write** $w = {x}^{2}$; $f" in formal(lemma(outer(y) >= 1))


@pytest.mark.parametrize(
    "finish",
    [
        lambda p: p.qed(P.prose("clear")),
        lambda p: (p.have(x > 1, P.prose("clear")), p.have(x > 1), p.qed()),
        lambda p: (p.have(x > 0, P.prose("clear")), p.qed(), p.qed()),
        lambda p: p.qed(P.monotone(E, X**2 >= 0), P.prose("clear")),
        lambda p: (p.have(1 / sqrt(x) > 0, P.prose("clear")), p.qed()),
    ],
    ids=["the goal", "a line run again", "a second qed", "beside a theorem", "a domain alone"],
)
def test_prose_is_always_counted(finish, monkeypatch):
    records = []
    monkeypatch.setattr(ScriptEvidence, "publish", lambda self: records.append(self))
    finish(script(x > 0, X >= 0))
    assert records[-1].in_prose == 1


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda: P.monotone(a <= b, i), "expected an index"),
        (lambda: P.monotone(n, a <= b), "expected an index"),
        (lambda: P.triangle(A), "two matrices"),
        (lambda: P.cauchy_schwarz(X, Y), "needs over="),
        (lambda: P.coordinates(1, 2), "two unit vectors"),
        (lambda: P.normal(X, 0, 1), "must be a Mean"),
        (lambda: P.normal_moments(Z, norm(Z) ** 2), "give the matrix"),
        (lambda: P.normal_tail(Z, 1), "linear_form first"),
        (lambda: P.freeze(apart, j, 1, E(draws[j]) <= 0), "needs a variable"),
        (lambda: P.calculation(Eq(A, B)), "compare numbers"),
        (lambda: P.recall("lemma", show=x**2 >= 0)(y), "as a dictionary"),
        (lambda: P.recall("lemma", show=x**2 >= 0)({"x": y}), "a symbol takes a term"),
        (lambda: P.define(x**2, "w"), "must be a name"),
        (lambda: A**2, r"A \* A"),
    ],
)
def test_a_slip_is_met_with_advice(slip, advice):
    with pytest.raises(TypeError, match=advice):
        slip()
