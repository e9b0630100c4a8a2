# Needs only Python 3.11 or later. Each target installs what it needs into .venv, at the locked versions.
# ARGS goes to the command, as in: make replay ARGS="metasearch --case dull-knife"

PYTHON ?= python3
VENV ?= .venv
CRANFIELD ?= ../shared/data/cranfield
SCRATCH ?= scratch/cranfield
# Named, so that a machine's own CPU build can be taken in place of several gigabytes of CUDA.
TORCH ?= torch==2.13.0

BIN = $(abspath $(VENV))/bin
EVALKIT = "$(BIN)/python" -m evalkit
LOCK = requirements-dev.lock
INSTALL = -m pip install --quiet --disable-pip-version-check
UV_INSTALL = "$(BIN)/uv" pip install --quiet --python "$(@D)/bin/python"
CONFORMANCE = -q -n auto --dist loadgroup -m "" tests/conformance

.PHONY: check record replay accept lint test test-large test-mutants test-frameworks test-models cranfield bench lock
.NOTPARALLEL:
unexport PYTHONDONTWRITEBYTECODE

check: $(VENV)/.gate
	$(EVALKIT) lint
	$(EVALKIT) check $(ARGS)

record: $(VENV)/.gate
	"$(BIN)/python" examples/serve.py --databases $(EVALKIT) record $(ARGS)

replay accept: $(VENV)/.gate
	$(EVALKIT) $@ $(ARGS)

lint: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" --strict

test: lint
	"$(BIN)/pytest" -q -rfEs -n auto --dist loadgroup --no-loadscope-reorder -m "not models and not frameworks and not large" $(ARGS)
	$(MAKE) --no-print-directory check ARGS=
	$(EVALKIT) check rag_agent --variant terse

test-large: $(VENV)/.dev
	"$(BIN)/pytest" -q -n auto --dist loadgroup -m large --ignore tests/mutants $(ARGS)

# Holds the gate against live runs of seeded edits, and checks the racing programs on busy cores.
test-mutants: $(VENV)/.dev
	"$(BIN)/pytest" -q -m large tests/mutants $(ARGS)

# The frameworks' quick-starts, and the conformance tests on the oldest and the newest clients.
test-frameworks: .venv-frameworks/.frameworks .venv-oldest/.oldest .venv-newest/.newest
	.venv-frameworks/bin/pytest -q -n 2 -m frameworks tests/frameworks tests/cassette/model_apis $(ARGS)
	.venv-oldest/bin/pytest $(CONFORMANCE) tests/remote/test_cluster.py tests/capture/clients/test_vcr_contract.py
	.venv-newest/bin/pytest $(CONFORMANCE)

# Also needs llama.cpp: `llama-server` on PATH, or its path in LLAMA_SERVER.
test-models: .venv-models/.models
	.venv-models/bin/pytest -m models $(ARGS)

# The first run records and accepts. Later ones compare the pipeline, as it is now, with that baseline.
cranfield: $(VENV)/.gate $(SCRATCH)/goldens/cranfield/baseline.json
	cd "$(SCRATCH)" && $(EVALKIT) check $(ARGS)

$(SCRATCH)/goldens/cranfield/baseline.json: | $(VENV)/.gate
	"$(BIN)/python" examples/cranfield.py "$(CRANFIELD)" "$(SCRATCH)"
	cd "$(SCRATCH)" && "$(BIN)/python" "$(CURDIR)/examples/serve.py" \
		--corpus "$(abspath $(CRANFIELD))/docs.jsonl" $(EVALKIT) record
	cd "$(SCRATCH)" && $(EVALKIT) accept

bench: .venv-bench/.bench
	.venv-bench/bin/python -m benchmarks --cranfield "$(CRANFIELD)" $(ARGS)

# Keeps the locked versions where it can; ARGS=--upgrade moves them all.
lock: $(VENV)/bin/uv
	"$(BIN)/uv" pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--extra dev pyproject.toml --output-file $(LOCK) $(ARGS)

%/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("evalkit needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv "$*" || { rm -f "$@"; exit 1; }

# The gate needs evalkit and the examples' few libraries, which is much less than the tests need.
$(VENV)/.gate: pyproject.toml $(LOCK) | $(VENV)/pyvenv.cfg
	"$(BIN)/python" $(INSTALL) --constraint $(LOCK) --editable . openai fastapi asyncpg redis
	@touch $@

$(VENV)/bin/uv: | $(VENV)/pyvenv.cfg
	"$(BIN)/python" $(INSTALL) --constraint $(LOCK) uv

# uv takes seconds over these where pip takes a minute.
$(VENV)/.dev: pyproject.toml $(LOCK) | $(VENV)/bin/uv
	$(UV_INSTALL) --requirement $(LOCK) --editable ".[dev]"
	@touch $@ $(VENV)/.gate

.venv-frameworks/.frameworks: pyproject.toml $(wildcard tests/frameworks/*.txt) | $(VENV)/bin/uv .venv-frameworks/pyvenv.cfg
	$(UV_INSTALL) --editable ".[proxy]" --requirement tests/frameworks/requirements.txt hypothesis pytest pytest-xdist
	@touch $@

.venv-oldest/.oldest: pyproject.toml $(wildcard tests/frameworks/*.txt) | $(VENV)/bin/uv .venv-oldest/pyvenv.cfg
	$(UV_INSTALL) --editable ".[dev]" --override tests/frameworks/oldest-clients.txt
	@touch $@

# No file is made, so that each run takes the newest versions.
.venv-newest/.newest: | $(VENV)/bin/uv .venv-newest/pyvenv.cfg
	$(UV_INSTALL) --editable ".[dev]" --upgrade

.venv-models/.models: pyproject.toml $(LOCK) | .venv-models/pyvenv.cfg
	.venv-models/bin/python $(INSTALL) --requirement $(LOCK) --editable ".[dev,embeddings]" "$(TORCH)" gguf
	@touch $@

.venv-bench/.bench: pyproject.toml benchmarks/requirements.txt | $(VENV)/bin/uv .venv-bench/pyvenv.cfg
	$(UV_INSTALL) --editable ".[watch]" --requirement benchmarks/requirements.txt
	@touch $@
