# Each target sets up what it needs: uv in .tools/, then the locked environment in .venv/.
PYTHON ?= python3
UV := .tools/uv/bin/uv
RUN := $(UV) run --locked --python $(PYTHON) --compile-bytecode
DEV := $(RUN) --all-extras --all-groups

.PHONY: demo test test-real lint format bench

demo: $(UV)
	$(RUN) --no-dev --extra local evolve demo

# Without bytecode, each worker and each program that a test starts would compile the source again.
test: export PYTHONDONTWRITEBYTECODE =
test: $(UV)
	$(DEV) pytest -n auto

test-real: $(UV)
	$(DEV) pytest -m real

lint: $(UV)
	$(DEV) ruff format --check .
	$(DEV) ruff check .
	$(DEV) mypy
	$(DEV) lint-imports

format: $(UV)
	$(DEV) ruff check --fix .
	$(DEV) ruff format .

bench: $(UV)
	$(DEV) python -m benchmarks $(ARGS)

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet 'uv>=0.13,<0.14'
