"""Terms as TeX and as plain text, in the order that their author wrote them."""

from functools import cache

import sympy as sp

from proofbook.proofs.terms import BINDERS, TRUE, UNBOUNDED, Shape, Term

_ATOM, _POWER, _PRODUCT, _BINDER, _SUM, _RELATION, _CONNECTIVE, _IMPLICATION = range(8, 0, -1)
# For each operation: how tightly it binds, how tightly each operand must, its TeX and its text.
_FORMS: dict[str, tuple[int, tuple[int, ...], str, str]] = {
    "add": (_SUM, (_SUM, _SUM), "{0} + {1}", "{0} + {1}"),
    "sub": (_SUM, (_SUM, _BINDER), "{0} - {1}", "{0} - {1}"),
    "neg": (_SUM, (_BINDER,), "-{0}", "-{0}"),
    "mul": (_PRODUCT, (_PRODUCT, _PRODUCT), r"{0}\,{1}", "{0}*{1}"),
    "div": (_PRODUCT, (_PRODUCT, _POWER), r"\frac{{{0}}}{{{1}}}", "{0}/{1}"),
    "pow": (_POWER, (_ATOM, _ATOM), "{{{0}}}^{{{1}}}", "{0}**{1}"),
    "transpose": (_POWER, (_ATOM,), r"{{{0}}}^\top", "{0}.T"),
    "inv": (_POWER, (_ATOM,), "{{{0}}}^{{-1}}", "{0}**-1"),
    "kron": (_BINDER, (_PRODUCT, _PRODUCT), r"{0} \otimes {1}", "kron({0}, {1})"),
    "not": (_RELATION, (_ATOM,), r"\neg {0}", "~{0}"),
    "implies": (_IMPLICATION, (_CONNECTIVE, _CONNECTIVE), r"{0} \;\Rightarrow\; {1}", "if {0} then {1}"),
    "lt": (_RELATION, (0, 0), r"{0} \lt {1}", "{0} < {1}"),
    "le": (_RELATION, (0, 0), r"{0} \le {1}", "{0} <= {1}"),
    "gt": (_RELATION, (0, 0), r"{0} \gt {1}", "{0} > {1}"),
    "ge": (_RELATION, (0, 0), r"{0} \ge {1}", "{0} >= {1}"),
    "eq": (_RELATION, (0, 0), "{0} = {1}", "{0} = {1}"),
    "ne": (_RELATION, (0, 0), r"{0} \ne {1}", "{0} != {1}"),
    "normal": (_RELATION, (0, 0, 0), r"{0} \sim N({1}, {2})", "{0} ~ N({1}, {2})"),
}
# The rest are written as functions in text.
_BRACKETED = {
    "pi": r"\pi",
    "sqrt": r"\sqrt{{{0}}}",
    "abs": r"\left|{0}\right|",
    "norm": r"\left\|{0}\right\|",
    "opnorm": r"\left\|{0}\right\|_{{\rm op}}",
    "dot": r"\left\langle {0}, {1}\right\rangle",
    "floor": r"\left\lfloor {0}\right\rfloor",
    "ceiling": r"\left\lceil {0}\right\rceil",
    "indicator": r"\mathbf 1\left\{{{0}\right\}}",
    "cases": r"\begin{{cases}} {1} & \text{{if }} {0} \\ {2} & \text{{otherwise}} \end{{cases}}",
    "finite": r"\left|{0}\right| \lt \infty",
    "eye": "I_{{{0}}}",
    "zeros": "0",
    "unit": "e_{{{0}}}",
}
_OPERATORS = {
    "trace": r"\operatorname{tr}",
    "vec": r"\operatorname{vec}",
    "lowest": r"\lambda_{\min}",
    "highest": r"\lambda_{\max}",
}
_JOINED = {"and": (r" \text{ and } ", " and "), "or": (r" \text{ or } ", " or ")}
_LONGEST_EXPONENT = 60  # characters of TeX; a longer one is written exp(...)


def latex(item: Term) -> str:
    return _written(item, True)[0]


def text(item: Term) -> str:
    return _written(item, False)[0]


@cache
def typeset_name(name: str) -> str:
    """A name is TeX if it holds any, and otherwise is read as SymPy reads one."""
    if name.endswith("'"):
        return typeset_name(name[:-1]) + "'"
    return name if any(sign in name for sign in "\\{^' ") else str(sp.latex(sp.Symbol(name)))


def _bracketed(inside: str, tex: bool) -> str:
    return rf"\left({inside}\right)" if tex else f"({inside})"


def _operand(item: Term, least: int, tex: bool) -> str:
    written, tightness = _written(item, tex)
    return written if tightness >= least else _bracketed(written, tex)


def means_its_name(named: Term) -> bool:
    """Whether an abbreviation is still its definition at its arguments. ``subs`` can change the rest."""
    pairs = zip(named.label.parameters, named.args[1:], strict=True)
    try:
        return bool(named.label.body.subs({old: new for old, new in pairs if old != new}) == named)
    except (TypeError, ValueError):
        return False


def _written(item: Term, tex: bool) -> tuple[str, int]:
    if item.op == "named" and not means_its_name(item):
        return _written(item.args[0], tex)
    if item.op == "number":
        written = str(sp.latex(sp.Rational(item.label)) if tex else item.label)
        return written, _SUM if item.label < 0 else _ATOM if item.sort == "integer" else _PRODUCT
    if item.op in ("symbol", "variable", "named"):
        return _name(item, tex), _POWER if tex and "^" in item.label.name else _ATOM
    if item.op in BINDERS:
        return _binder(item, tex)
    if item.op in _JOINED:
        parts = [_operand(arg, _CONNECTIVE if arg.op == item.op else _RELATION, tex) for arg in item.args]
        return _JOINED[item.op][not tex].join(parts) or "true", _CONNECTIVE
    if item.op in _FORMS:
        return _infix(item, tex)
    parts = [_operand(arg, 0, tex) for arg in item.args]
    if tex and item.op == "exp" and len(parts[0]) <= _LONGEST_EXPONENT:
        return ("e", _ATOM) if parts == ["1"] else (f"e^{{{_inline(item.args[0])}}}", _POWER)
    if tex and item.op in _BRACKETED:
        return _BRACKETED[item.op].format(*parts), _ATOM
    head = _OPERATORS.get(item.op, f"\\{item.op}") if tex else item.op
    return head + (_bracketed(", ".join(parts), tex) if parts else ""), _ATOM


def _inline(exponent: Term) -> str:
    """A fraction in an exponent is easier to read with a stroke."""
    if exponent.op != "div":
        return latex(exponent)
    numerator, denominator = exponent.args
    top = latex(numerator) if numerator.op == "neg" else _operand(numerator, _PRODUCT, True)
    return f"{top}/{_operand(denominator, _POWER, True)}"


def _infix(item: Term, tex: bool) -> tuple[str, int]:
    tightness, needs, typeset, plain = _FORMS[item.op]
    if tex and item.op in ("div", "pow"):
        needs = (0, 0) if item.op == "div" else (_ATOM, 0)
    parts = [_operand(arg, least, tex) for arg, least in zip(item.args, needs, strict=True)]
    first, last = item.args[0], item.args[-1]
    if item.op == "mul" and (first.op == "neg" or (first.op == "number" and first.label < 0)):
        parts[0] = _operand(first, 0, tex)
    if item.op in ("mul", "div") and parts[0].startswith("-") and not (tex and item.op == "div"):
        tightness = _PRODUCT if tex else _SUM
    if item.op in ("add", "sub", "mul") and parts[1].startswith("-"):
        parts[1] = _bracketed(parts[1], tex)
    if tex and item.op == "mul" and (parts[1][0].isdigit() or last.op == "number"):
        typeset = r"{0} \cdot {1}"
    if tex and item.op == "div" and parts[0].startswith("-") and first.plain.op not in ("add", "sub"):
        return "-" + typeset.format(parts[0][1:], parts[1]), _SUM
    return (typeset if tex else plain).format(*parts), tightness


def _name(item: Term, tex: bool) -> str:
    name = typeset_name(item.label.name) if tex else item.label.name.replace("\\", "")
    if item.op == "variable":
        return name + "'" * max(item.label.serial, bool(item.label.serial))
    indices, arguments = (
        ", ".join(_operand(item.args[k], 0, tex) for k in item.slots(kind)) for kind in (True, False)
    )
    if indices:
        name = (
            f"{name}[{indices}]"
            if not tex
            else f"{{{name}}}_{{{indices}}}"
            if "_" in name
            else f"{name}_{{{indices}}}"
        )
    return name + (_bracketed(arguments, tex) if arguments else "")


def span(variable: Term, low: Term, high: Term, tex: bool = True) -> str:
    """The values that a variable takes."""
    name = _operand(variable, 0, tex)
    if (low, high) == (UNBOUNDED, UNBOUNDED):
        return rf"{name} \in {sort_of(variable)}" if tex else name
    chain = [_operand(part, 0, tex) for part in (low, variable, high) if part != UNBOUNDED]
    return (r" \le " if tex else " <= ").join(chain)


def sort_of(item: Term) -> str:
    if isinstance(item.sort, Shape):
        sizes = item.sort[:1] if latex(item.sort.columns) == "1" else item.sort
        return r"\mathbb R^{" + r" \times ".join(_operand(size, _PRODUCT, True) for size in sizes) + "}"
    return {"real": r"\mathbb R", "integer": r"\mathbb Z"}.get(item.sort) or typeset_name(item.sort.name)


def _binder(item: Term, tex: bool) -> tuple[str, int]:
    variable, low, high, where, body = item.args
    inside = _operand(body, 0, tex)
    if item.op == "law":
        return _written(body, tex)
    if item.op in ("mean", "integrable"):
        space = variable.sort.name
        if not tex:
            head = "integrable" if item.op == "integrable" else space.split()[-1].lstrip("\\")
            return f"{head}({inside})", _ATOM
        if item.op == "integrable":
            return rf"{space}\left|{inside}\right| \lt \infty", _RELATION
        return rf"{space}\left[{inside}\right]", _PRODUCT
    extent = ", ".join(
        [span(variable, low, high, tex), *([] if where == TRUE else [_operand(where, 0, tex)])]
    )
    if not tex:
        return f"{item.op}({inside} for {extent})", _ATOM
    if item.op == "independent":
        return rf"\left({inside}\right)_{{{extent}}} \text{{ independent}}", _RELATION
    if item.op in ("sum", "product"):
        head = {"sum": r"\sum", "product": r"\prod"}[
            item.op
        ] + f"_{{{latex(variable)}={latex(low)}}}^{{{latex(high)}}}"
    else:
        head = f"\\{item.op}_{{{extent}}}"
    return f"{head} {_operand(body, _BINDER, True)}", _BINDER
