# The python3 that comes with macOS is too old, and 3.15 has no pretrained view.
FITS := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for python in python3.14 python3.13 python3.12 python3.11 python3; do \
	$$python $(FITS) 2>/dev/null && echo $$python && exit; done; echo python3)
BIN := .venv/bin

PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-postgres browser check lock

demo: .venv/installed
	$(BIN)/celltally demo $(ARGS)

test: browser
	$(PYTEST) $(ARGS)

# The same tests on Postgres, but for those that cannot depend on the database.
test-postgres: browser
	CELLTALLY_TEST_DATABASE=postgres $(PYTEST) -m "not once" $(ARGS)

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
	@$(PYTHON) $(FITS) || { echo "celltally needs Python 3.11 or newer. Name one: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
