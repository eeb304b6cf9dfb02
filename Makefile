PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint trust bench docs lock setup

demo: $(READY)
	@scripts/system-packages ffmpeg || echo "Going on without ffmpeg: the film examples are left out."
	@$(BIN)/acceptance demo

test: $(READY)
	@scripts/system-packages ffmpeg chromium postgresql redis
	$(BIN)/pytest -n 2 --dist worksteal -q $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

trust: $(READY)
	$(BIN)/python -m trust $(ARGS)

bench: $(READY)
	@scripts/system-packages ffmpeg
	$(BIN)/python -m benchmarks $(ARGS)

docs: $(READY)
	$(BIN)/python scripts/write_reference.py

lock: $(READY)
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
	--no-header --no-annotate --quiet --output-file requirements.lock

setup: $(READY)

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or later is needed: make PYTHON=python3.12')"
	@echo "Installing the locked libraries into .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check "$$(grep '^uv==' requirements.lock)"
	@$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	@$(BIN)/python -m compileall -q acceptance_pipeline assets sensors fixtures
	@touch $@
