PYTHON ?= python3
BIN := .venv/bin

PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

.PHONY: demo test test-postgres browser check lock

demo: .venv/installed
	$(BIN)/celltally demo $(ARGS)

test: browser
	$(PYTEST) $(ARGS)

# The same tests on Postgres, but for the layers that open no database.
test-postgres: browser
	CELLTALLY_TEST_DATABASE=postgres $(PYTEST) $(ARGS)

browser: .venv/installed
	command -v chromium-headless-shell >/dev/null || command -v chromium >/dev/null || $(BIN)/playwright install chromium

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.lock

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --python .venv --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q app
	touch $@

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("celltally needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
