PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
NOTEBOOKS ?= book
# Stored outputs belong to the default seed, so under any other the notebooks only have to run clean.
NBVAL := $(if $(filter-out 0,$(PROOFBOOK_SEED)),--nbval-lax,--nbval)

# The cores go to whole notebooks, so each gets one BLAS thread.
export OMP_NUM_THREADS ?= 1
export OPENBLAS_NUM_THREADS ?= 1

.PHONY: book test test-site test-install test-release lab refresh accept lint pdf bench

book: $(READY)
	$(BIN)/python -m proofbook build .

test: $(READY)
	$(BIN)/python -m pytest $(NBVAL) --nbval-current-env -n auto --maxprocesses 8 --dist loadscope --no-loadscope-reorder

test-site: book
	$(BIN)/python -m pytest -m browser tests/browser -n 2

test-install: $(READY)
	$(BIN)/python -m pytest -m install tests/install

test-release: $(READY)
	$(BIN)/python -m pytest -m release tests/compatibility -n 2

lab: $(READY)
	$(BIN)/python -m jupyterlab book

refresh: $(READY)
	$(BIN)/python -m proofbook refresh $(NOTEBOOKS)

accept: $(READY)
	$(BIN)/python tests/book/snapshot.py
	$(BIN)/python tests/compatibility/interface.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy

pdf: $(READY)
	$(BIN)/python -m proofbook pdf .

bench: book
	for script in tests/performance/bench_*.py; do $(BIN)/python $$script || exit; done

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Proofbook needs Python 3.11 or later: make PYTHON=python3.11")'
	if uv --version >/dev/null 2>&1; then \
		uv venv --allow-existing --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')" .venv && \
		uv pip install --compile-bytecode --python $(BIN)/python -r requirements.txt; \
	else \
		$(PYTHON) -m venv .venv && $(BIN)/python -m pip install -r requirements.txt; \
	fi
	touch $@
