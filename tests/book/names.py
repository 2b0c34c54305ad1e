"""Which names a notebook's cells read, bind and take from the library, found without running them."""

import ast
import symtable
from dataclasses import dataclass, field

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def parse(source):
    return ast.parse(TransformerManager().transform_cell(source))


def imported(node):
    """Map the names that an import statement binds to the dotted paths that they stand for."""
    if isinstance(node, ast.ImportFrom):
        return {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    roots = {alias.name.partition(".")[0] for alias in node.names if not alias.asname}
    return {root: root for root in roots} | {alias.asname: alias.name for alias in node.names if alias.asname}


def library_names(trees):
    """Map each name that these cells import from the library to its dotted path."""
    imports = (n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom))
    pairs = (pair for node in imports for pair in imported(node).items())
    return {name: path for name, path in pairs if path.partition(".")[0] == "proofbook"}


def dotted(node, known):
    """Return the path that an expression such as ``facts.implant`` stands for, or ``None``."""
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value, known)
        return owner and f"{owner}.{node.attr}"
    return known.get(node.id) if isinstance(node, ast.Name) else None


def library_paths(trees):
    """Return every path in the library that these cells import, or reach by attribute."""
    known = library_names(trees)
    paths = set(known.values())
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Attribute):
            paths.add(dotted(node, known))
        elif isinstance(node, ast.Import):
            paths.update(alias.name for alias in node.names if alias.name.startswith("proofbook."))
    return paths - {None}


def globals_of(node):
    """Return the global names that a definition, lambda or comprehension reads in its own scopes."""
    source = ast.unparse(node) if isinstance(node, DEFINITIONS) else f"lambda: ({ast.unparse(node)})"
    tables = symtable.symtable(source, "cell", "exec").get_children()
    found = set()
    while tables:
        table = tables.pop()
        found.update(s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
        tables.extend(table.get_children())
    return found


def kept_lambdas(node):
    """Yield the lambdas that the value of an expression holds: those that are not handed to a call."""
    if isinstance(node, ast.Lambda):
        yield node
    elif not isinstance(node, ast.Call):
        for child in ast.iter_child_nodes(node):
            yield from kept_lambdas(child)


@dataclass(eq=False)
class Use:
    """What one code cell does with the notebook's names."""

    cell: NotebookNode
    #: Each name that it takes from an earlier cell, and that cell's use.
    reads: dict[str, "Use"] = field(default_factory=dict)
    binds: set[str] = field(default_factory=set)
    #: Those of ``binds`` that are imports. To repeat an import is not to bind its name again.
    imports: set[str] = field(default_factory=set)
    #: Names from earlier cells whose items or attributes it assigns.
    alters: set[str] = field(default_factory=set)


class _Reader(ast.NodeVisitor):
    """Visits statements in the order in which Python runs them. To read a function is to read its globals."""

    def __init__(self):
        self.origins = {}
        self.imports = {}
        self.carried = {}

    def follow(self, cell):
        self.use = Use(cell)
        self.visit(parse(cell.source))
        # A function's globals count for the cell that defines it, even if only later cells call it.
        for name in self.use.binds:
            self.read(name)
        return self.use

    def read(self, name, seen=()):
        origin = self.origins.get(name, self.use)
        if origin is not self.use:
            self.use.reads.setdefault(name, origin)
        for other in self.carried.get(name, set()).difference(seen):
            self.read(other, (*seen, name))

    def bind(self, name, carried=()):
        self.use.binds.add(name)
        self.origins[name] = self.use
        self.carried[name] = set(carried)
        self.imports.pop(name, None)
        self.use.imports.discard(name)

    def in_order(self, *nodes):
        for node in filter(None, nodes):
            self.visit(node)

    def visit(self, node):
        if isinstance(node, DEFINITIONS):
            self.define(node)
        elif isinstance(node, (ast.Lambda, *COMPREHENSIONS)):
            for name in globals_of(node):
                self.read(name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self.load(node)
        else:
            super().visit(node)

    def define(self, node):
        if isinstance(node, ast.ClassDef):
            self.in_order(*node.decorator_list, *node.bases)
        else:
            self.in_order(*node.decorator_list, *node.args.defaults, *node.args.kw_defaults)
        self.bind(node.name, globals_of(node))

    def load(self, node):
        for name, path in imported(node).items():
            if self.imports.get(name) != path:
                self.bind(name)
                self.use.imports.add(name)
                self.imports[name] = path

    def visit_Name(self, node):
        if isinstance(node.ctx, ast.Load):
            self.read(node.id)
        else:
            self.bind(node.id)

    def visit_Subscript(self, node):
        self.generic_visit(node)
        name = _root(node)
        if not isinstance(node.ctx, ast.Load) and name not in self.use.binds and name not in self.imports:
            self.use.alters.add(name)

    visit_Attribute = visit_Subscript

    def visit_Assign(self, node):
        self.in_order(node.value, *node.targets)
        for target in (target for target in node.targets if isinstance(target, ast.Name)):
            self.carried[target.id] = set().union(*map(globals_of, kept_lambdas(node.value)))

    def visit_AnnAssign(self, node):
        self.in_order(node.value, node.target)

    visit_NamedExpr = visit_AnnAssign

    def visit_AugAssign(self, node):
        name = _root(node.target)
        self.read(name)
        self.in_order(node.value, node.target)
        if name in self.origins:
            self.bind(name)

    def visit_For(self, node):
        self.in_order(node.iter, node.target, *node.body, *node.orelse)

    def visit_ExceptHandler(self, node):
        if node.name:
            self.bind(node.name)
        self.generic_visit(node)


def _root(node):
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return getattr(node, "id", None)


def uses(cells):
    """Return a ``Use`` for each code cell."""
    reader = _Reader()
    return [reader.follow(cell) for cell in cells if cell.cell_type == "code"]
