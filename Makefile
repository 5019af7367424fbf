PYTHON ?= python3
BIN := .venv/bin
# More workers than cores, because many tests spend their time waiting for a daemon's next tick.
WORKERS ?= 5

.PHONY: demo generate model test test-radio test-set-up test-building test-systems test-stations test-arm64 lint

demo: .venv/installed
	$(BIN)/sniffd demo

# The tests start sniffd hundreds of times, so its bytecode is written even where Python is told not to.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q sniffd
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) $(PYTEST_FLAGS)

# Rewrites the reference, the example settings and the dashboard from the code.
generate: .venv/installed-dev
	$(BIN)/python -m scripts.generate

# Trains the shipped model on the public data in the folder DATA. docs/accuracy.md says what goes there.
model: .venv/installed-dev
	scripts/train-shipped-model $(DATA)

test-radio: .venv/installed-dev
	tests/guest/run

# These five are too slow for .ci/run. Run them before a release, and after a change to systemd/ or a dependency.
test-set-up: .venv/installed-dev
	GUEST_SUITE=browser tests/guest/run

test-building: .venv/installed-dev
	GUEST_SUITE=building tests/guest/run

test-systems: .venv/installed-dev
	GUEST_SUITE=systems GUEST_RELEASE=bookworm tests/guest/run
	GUEST_SUITE=systems GUEST_RELEASE=trixie tests/guest/run

test-stations: .venv/installed-dev
	GUEST_SUITE=stations tests/guest/run

test-arm64: .venv/installed-dev
	tests/guest/arm64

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
