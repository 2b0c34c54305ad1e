"""The conventions that can be seen without running a notebook. Each function lists the faults it finds."""

import re
from itertools import groupby
from statistics import median

from book.names import library_paths, parse, uses
from compatibility.interface import public_objects
from proofbook.site.pages import marks

INSTALL_LINE = '*To run this notebook, install Proofbook from its repository: `pip install ".[book]"`.*'
MEDIAN_LINES = 9
#: Nine code cells in ten have at most this many lines.
USUAL_LINES = 18


def _code(cells):
    return [cell for cell in cells if cell.cell_type == "code"]


def _named(cell):
    return f"the cell that starts {cell.source.strip().partition(chr(10))[0][:50]!r}"


def _is_solution(cell):
    return marks(cell).get("role") == "solution"


def _hidden(cell, part):
    return cell.metadata.get("jupyter", {}).get(f"{part}_hidden", False)


def _tagged(cell, tag):
    return tag in cell.metadata.get("tags", [])


def _folded(cell):
    return not _is_solution(cell) and (_hidden(cell, "source") or _tagged(cell, "hide-input"))


def unlisted_names(cells):
    """A downloaded notebook keeps working only if it uses nothing internal."""
    public = [f"{path}." for path, _ in public_objects()]
    paths = sorted(library_paths([parse(cell.source) for cell in _code(cells)]))
    # A path may lead to a public name, as a package does, or on from one, as a method does.
    return [
        f"{path} is not on the API page"
        for path in paths
        if not any(name.startswith(f"{path}.") or path.startswith(name) for name in public)
    ]


def rebound_names(cells):
    """Any cell can be run again after "Run All"."""
    found = uses(cells)
    faults = []
    for place, use in enumerate(found):
        for name in sorted(use.reads):
            later = [other for other in found[place + 1 :] if name in other.binds | other.alters]
            if name in use.binds:
                faults.append(f"{name}: {_named(use.cell)} reads it and then binds it")
            elif later:
                faults.append(f"{name}: {_named(use.cell)} reads it, and {_named(later[0].cell)} changes it")
    return faults


def hidden_definitions(cells):
    """What a check rests on is in view."""
    return [
        f"{name}: {_named(use.cell)} reads it, but {_named(origin.cell)} defines it and is folded"
        for use in uses(cells)
        for name, origin in sorted(use.reads.items())
        if _folded(origin.cell) and name not in origin.imports and not _folded(use.cell)
    ]


def parameter_cells(cells):
    count = sum(_tagged(cell, "parameters") for cell in _code(cells))
    return [] if count == 1 else [f"{count} code cells have the tag 'parameters', and one should"]


def solutions(cells):
    """JupyterLab shows the first line of a hidden cell, so that line must give nothing away."""
    faults = []
    for solution in (list(run) for is_solution, run in groupby(cells, _is_solution) if is_solution):
        first = solution[0]
        if first.cell_type != "markdown" or not first.source.startswith("**Solution.**"):
            faults.append(f"{_named(first)} should be Markdown that starts '**Solution.**'")
        faults += [f"{_named(c)} lacks source_hidden" for c in solution if not _hidden(c, "source")]
        for cell in _code(solution):
            if not _hidden(cell, "outputs"):
                faults.append(f"{_named(cell)} lacks outputs_hidden")
            if not re.match(r"# Solution to Exercise \d", cell.source):
                faults.append(f"{_named(cell)} should start '# Solution to Exercise N'")
    return faults


def install_line(cells):
    first = next(cell for cell in cells if cell.cell_type == "markdown")
    ends_well = " ".join(first.source.split()).endswith(INSTALL_LINE)
    return [] if ends_well else [f"the first Markdown cell should end: {INSTALL_LINE}"]


def long_cells(cells):
    """A cell holds one idea. Blank lines are not counted."""
    sizes = [sum(bool(line.strip()) for line in cell.source.splitlines()) for cell in _code(cells)]
    over = sum(size > USUAL_LINES for size in sizes)
    faults = []
    if median(sizes) > MEDIAN_LINES:
        faults.append(f"the median code cell has {median(sizes):g} lines, more than {MEDIAN_LINES}")
    if 10 * over > len(sizes):
        faults.append(f"{over} of {len(sizes)} code cells have more than {USUAL_LINES} lines")
    return faults
