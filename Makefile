PYTHON ?= python3
PEERS ?= .peers
VENV := .venv
BIN := $(VENV)/bin
# The GPU targets install nothing: they run the source tree in the active environment.
FROM_SOURCE := PYTHONPATH=.:kernels $(PYTHON)

.PHONY: api demo test lint test-package test-peers bench test-gpu bench-gpu gpu-report gpu-rehearsal

demo: $(VENV)/run.installed
	$(BIN)/cugraph-sampling demo

# Packages are installed without bytecode, so the tests' many processes must be able to keep theirs.
test: $(VENV)/dev.installed
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal $(ARGS)

api: $(VENV)/dev.installed
	$(BIN)/python docs/make_api.py

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy examples/*.py
	$(BIN)/lint-imports

# Builds the wheel and the sdist, and tries them in fresh environments. See docs/install.md.
test-package:
	$(PYTHON) tests/package/check.py $(ARGS)

# Runs tests/peers inside each peer's environment, with our dependencies laid over it.
test-peers:
	benchmarks/peers.sh $(abspath $(PEERS))
	set -e; for peer in dgl pyg; do \
		env=$(PEERS)/$$peer-with-ours; \
		test -x $$env/bin/pytest || { \
			$(PEERS)/$$peer/bin/python -m venv --system-site-packages $$env; \
			$$env/bin/python -m pip install --quiet -r requirements-run.txt pytest hypothesis scipy; }; \
		DGLBACKEND=pytorch $$env/bin/pytest -q tests/peers/test_against_$$peer.py $(ARGS); \
	done

bench: $(VENV)/dev.installed
	benchmarks/peers.sh $(abspath $(PEERS))
	$(BIN)/python -m benchmarks.race --peers $(PEERS) $(ARGS)

test-gpu:
	$(FROM_SOURCE) -c "import cugraph_sampling as cs; cs.graph(([0], [0]), device='cuda')"
	$(FROM_SOURCE) -m pytest -q -m gpu $(ARGS)

bench-gpu:
	$(FROM_SOURCE) -m benchmarks.gpu $(ARGS)

# ARGS picks steps; `ARGS=--help` lists them. See docs/gpu.md.
gpu-report:
	$(FROM_SOURCE) -m benchmarks.gpu_report $(ARGS)

# The same steps on the emulated GPU, which needs the development environment.
gpu-rehearsal: $(VENV)/dev.installed
	$(BIN)/python -m benchmarks.gpu_report --rehearse $(ARGS)

# Where there is an NVIDIA driver, the `gpu` extra is installed too.
$(VENV)/%.installed: requirements-%.txt requirements-run.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile -r $< -e ".$$(nvidia-smi >/dev/null 2>&1 && echo '[gpu]')"
	touch $@
