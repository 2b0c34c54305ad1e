"""Run an author's function with its operations routed through a set of rules.

Python gives no sign when ``1 / 2**60`` is rounded or ``min`` guesses between two balls. So the function is
compiled again from its source, with ``a + b`` as ``rules.binary("add", a, b)``, and likewise for
comparisons, calls and float literals. The author's own helpers are followed; installed libraries are not.
"""

import ast
import linecache
import operator
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial, reduce
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.MatMult: "matmul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
}
RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda item, collection: item in collection,
    "NotIn": lambda item, collection: item not in collection,
}
_READS_ITS_FRAME = {"super", "locals", "globals", "vars", "dir", "eval", "exec"}
_HARMLESS = {"abs", "all", "any", "enumerate", "isinstance", "list", "range", "tuple", "zip"}
UNREAD = "its source was not found, so its arithmetic was not watched"


class Rules:
    """Plain Python, for a subclass to tighten. ``unread`` holds the code that had to run unwatched."""

    watches_arithmetic = False

    def __init__(self) -> None:
        self._name = f"@{type(self).__name__}"  # not an identifier, so it hides nothing of the author's
        self.unread: list[CodeType] = []
        self._followed: dict[FunctionType, FunctionType | None] = {}

    def relate(self, relation: str, left: Any, right: Any) -> Any:
        return RELATIONS[relation](left, right)

    def library(self, function: Any, *arguments: Any, **options: Any) -> Any:
        """Call what cannot be followed."""
        return function(*arguments, **options)

    def chain(self, relations: tuple[str, ...], *operands: Any) -> bool:
        return all(self.relate(name, *pair) for name, pair in zip(relations, pairwise(operands), strict=True))

    def call(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        if type(function) is FunctionType and (followed := self._follow(function)):
            return followed(*arguments, **options)
        if type(function) is partial:
            return self.call(function.func, *function.args, *arguments, **(function.keywords | options))
        if function is map or function is reduce:
            return function(partial(self.call, arguments[0]), *arguments[1:])
        return self.library(function, *arguments, **options)

    def _follow(self, function: FunctionType) -> FunctionType | None:
        if self._name in function.__code__.co_names:  # made by code that is watched already
            function.__globals__[self._name] = self
            return function
        if function not in self._followed:
            self._followed[function] = None if _is_installed(function) else self._recompiled(function)
        return self._followed[function]

    def _recompiled(self, function: FunctionType) -> FunctionType | None:
        file = function.__code__.co_filename
        source = "".join(linecache.getlines(file, function.__globals__))
        code = _twins(source, file, self._name, self.watches_arithmetic).get(function.__code__)
        if code is None:
            self.unread.append(function.__code__)
            return None
        function.__globals__[self._name] = self
        twin = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
        twin.__kwdefaults__ = function.__kwdefaults__
        return twin


def _is_installed(function: FunctionType) -> bool:
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    return package in {"proofbook", *sys.stdlib_module_names} or "-packages" in function.__code__.co_filename


def nested(code: CodeType) -> Iterator[CodeType]:
    """A code object and all those within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


@lru_cache(maxsize=64)
def _twins(source: str, file: str, name: str, arithmetic: bool) -> dict[CodeType, CodeType]:
    """Map each code object of a source to its watched twin. Source that has since changed matches nothing."""

    def compiled(tree: ast.Module) -> Iterator[CodeType]:
        # A file is compiled whole and a notebook's cell statement by statement, to slightly different code.
        for body in (tree.body, *([statement] for statement in tree.body)):
            yield from nested(
                compile(ast.Module(body, []), file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
            )

    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
        plain = list(compiled(tree))
        watched = list(compiled(ast.fix_missing_locations(_Router(name, arithmetic).visit(tree))))
        return {code: code for code in watched} | dict(zip(plain, watched, strict=True))
    return {}


class _Router(ast.NodeTransformer):
    def __init__(self, name: str, arithmetic: bool) -> None:
        self.name = name
        self.arithmetic = arithmetic

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.pattern):
            return node
        return ast.copy_location(self._routed(self.generic_visit(node)), node)

    def _rule(self, method: str, label: Any, *operands: ast.expr) -> ast.Call:
        rule = ast.Attribute(ast.Name(self.name, ast.Load()), method, ast.Load())
        return ast.Call(rule, [label if isinstance(label, ast.expr) else ast.Constant(label), *operands], [])

    def _routed(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Compare(left, ops, others) if all(type(op).__name__ in RELATIONS for op in ops):
                names = tuple(type(op).__name__ for op in ops)
                return self._rule(*(("chain", names) if ops[1:] else ("relate", names[0])), left, *others)
            case ast.Call(ast.Attribute(ast.Call() | ast.BinOp())) if not self.arithmetic:
                pass  # a method of a computed ball, often within an integrand that must stay fast
            case ast.Call(func, args, keywords) if (
                getattr(func, "id", "") not in _READS_ITS_FRAME | _HARMLESS
            ):
                return ast.Call(self._rule("call", func).func, [func, *args], keywords)
            case _ if not self.arithmetic:
                pass
            case ast.Constant(float(value)):
                return self._rule("literal", value)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return self._rule("binary", _ARITHMETIC[type(op)], left, right)
            case ast.AugAssign(target, op, value) if type(op) in _ARITHMETIC:
                old = type(target)(**{**vars(target), "ctx": ast.Load()})
                return ast.Assign([target], self._rule("update", _ARITHMETIC[type(op)], old, value))
        return node
