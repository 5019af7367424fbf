PYTHON ?= python3
BIN := .venv/bin
# More workers than cores, because many tests spend their time waiting for a daemon's next tick.
WORKERS ?= 5

.PHONY: demo test test-radio lint

demo: .venv/installed
	$(BIN)/sniffd demo

# The tests start sniffd hundreds of times, so its bytecode is written even where Python is told not to.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q sniffd
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) $(PYTEST_FLAGS)

test-radio: .venv/installed-dev
	tests/guest/run

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
