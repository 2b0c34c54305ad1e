"""Follow Jupyter Book's execution settings, from the book and from a notebook's metadata, or refuse them."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from myst_nb.core.config import NbParserConfig
from nbformat import NotebookNode

from proofbook.execution.cache import entries
from proofbook.execution.kernel import Run
from proofbook.execution.runner import execute_all

#: Tells ``figures`` to draw every frame of a slider, which only the site can show.
_FOR_THE_SITE = {"PROOFBOOK_FRAMES": "1"}


def run_book(
    notebooks: Mapping[str, tuple[Path, NotebookNode]],
    book: NbParserConfig,
    ignored: Iterable[Path],
    report: Callable[[str], None],
) -> dict[str, NotebookNode]:
    """Return those of the notebooks that the settings let run, with fresh or cached outputs."""
    runs: dict[str, Run] = {}
    files: dict[str, Path] = {}
    for name, (path, notebook) in notebooks.items():
        config = _settings(name, notebook, book)
        if not any(cell.cell_type == "code" for cell in notebook.cells):
            continue
        if config.execution_mode == "off" or any(map(path.match, config.execution_excludepatterns)):
            report(f"Did not run {name}, as the settings ask")
            continue
        runs[name] = _run(path, notebook, config, _FOR_THE_SITE)
        if config.execution_mode == "cache":
            files[name] = Path(config.execution_cache_path, "proofbook", f"{name}.json")
    ignored = [*ignored, Path(book.execution_cache_path), Path(book.output_folder)]
    return execute_all(runs, report, entries(runs, files, ignored))


def run_alone(path: Path, notebook: NotebookNode) -> Run:
    """Return the run of a notebook outside any book, for which only its own metadata counts."""
    config = _settings(str(path), notebook, NbParserConfig(execution_timeout=Run.timeout))
    return _run(path, notebook, config, {})


def _run(path: Path, notebook: NotebookNode, config: NbParserConfig, environment: dict[str, str]) -> Run:
    return Run(
        notebook,
        path.parent,
        timeout=config.execution_timeout,
        allow_errors=config.execution_allow_errors,
        in_temp=config.execution_in_temp,
        environment=environment,
    )


def _own_settings(notebook: NotebookNode, key: str) -> dict[str, object]:
    """Return the settings in a notebook's metadata, under MyST-NB's names."""
    older = notebook.metadata.get("execution", {})
    renamed = {f"execution_{name}": older[name] for name in ("timeout", "allow_errors") if name in older}
    settings = {**notebook.metadata.get(key, {}), **renamed}
    if settings.get("execution_mode") is False:  # YAML reads a bare off as false
        settings["execution_mode"] = "off"
    if settings.get("execution_timeout", 0) is None:
        settings["execution_timeout"] = -1
    return settings


def _settings(name: str, notebook: NotebookNode, book: NbParserConfig) -> NbParserConfig:
    try:
        config = book.copy(**_own_settings(notebook, book.metadata_key))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} has a bad setting in its metadata: {error.args[0]}") from None
    if config.execution_mode == "inline":
        raise ValueError(
            f"{name}: the execution mode 'inline' is not supported; set execute_notebooks: force"
        )
    if config.kernel_rgx_aliases:
        raise ValueError(f"{name}: kernel_rgx_aliases is not supported; notebooks run on the build's Python")
    return config
