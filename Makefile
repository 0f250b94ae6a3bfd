# A front for the presets in CMakePresets.json.

OPWELD := build/bin/opweld
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: all setup frameworks demo check test lint conformance wheel test-wheel test-torch-releases
.PHONY: bench gpu-check
.PHONY: same-bits arm-sweep
.PHONY: random-graphs sanitizers test-asan test-tsan fuzz math-exhaustive
.NOTPARALLEL:

all: build/build.ninja
	cmake --build --preset default

# Installs what is missing.
setup:
	scripts/setup.sh

# PyTorch, JAX and ONNX, for the tests and the type checks.
frameworks:
	scripts/setup.sh --frameworks

demo: setup build/build.ninja
	cmake --build --preset default --target opweld
	mkdir -p out
	$(OPWELD) compile examples/add_layernorm.json -o out/add_layernorm.weld
	$(OPWELD) explain out/add_layernorm.weld
	@python examples/add_layernorm.py $(OPWELD) out/add_layernorm.weld out
	$(OPWELD) bench out/add_layernorm.weld

# The quick tests, as patterns of their names. None needs a framework, and together they have to
# stay well under two minutes on two cores. SLOW and SLOW_LIT take some out again.
QUICK := lit docs benchmarks .*-tests.* release-.* math-exhaustive-slice objects
QUICK += $(addprefix cpu-,formulas fusion contraction_ops moves_and_serial_ops updates)
QUICK += $(addprefix cpu-,linalg tosa user_ops) cuda-sim-fusion
QUICK += $(addprefix python-,calls frontend graph modules example)
SLOW := math-tests|out-of-memory-tests|onnx-node-tests
SLOW_LIT := long-graphs|install/|ptxas
check: setup all
	LIT_FILTER_OUT='$(SLOW_LIT)' ctest --preset default --parallel $(shell nproc) \
	  --tests-regex '^($(subst $() ,|,$(QUICK)))$$' --exclude-regex '^($(SLOW))$$'

test: frameworks all
	ctest --preset default --parallel $(shell nproc)

# clang-tidy needs the generated and precompiled headers.
lint: frameworks all
	scripts/lint.sh

# `make conformance SAMPLE=50` runs 50 files of each set.
conformance: setup all
	scripts/conformance.sh $(if $(SAMPLE),--sample $(SAMPLE))

# The README's figures, as the medians of RUNS runs. BENCH has flags for each, such as "--size small".
RUNS := 3
bench: setup build/build.ninja
	scripts/setup.sh --peers
	cmake --build --preset default --target opweld-python
	rm -rf out/bench
	mkdir -p out/bench
	for run in $$(seq $(RUNS)); do \
	  PYTHONPATH=build/python python -m benchmarks.kernels $(BENCH) --json out/bench/$$run.json || exit; \
	done
	python -m benchmarks.kernels.summary out/bench/*.json

RANDOM_GRAPHS := PYTHONPATH=test/end_to_end python -m random_graphs

# Goes on where it was stopped. `make random-graphs SEEDS=0:500` takes other seeds than 0:10000.
random-graphs: setup all
	$(RANDOM_GRAPHS) $(if $(SEEDS),--seeds $(SEEDS)) $(if $(PRODUCTS),--products)

# The simulator's bits against the CPU's: 10,000 random graphs, or the descriptions in PLACES.
same-bits: setup all
	$(if $(PLACES),PYTHONPATH=test/end_to_end python -m descriptions $(PLACES),$(RANDOM_GRAPHS) --quick)

# Arm's bits under QEMU against x86's: 500 random graphs, and 500 of the descriptions in PLACES.
arm-sweep: setup all
	PYTHONPATH=test/end_to_end:build/python python test/arm/sweep.py $(PLACES)

# Writes to out/wheel. `make wheel PYTHON=python3.12` makes it for another Python than that of .venv.
wheel: setup build/build.ninja
	cmake --build --preset default --target opweld
	rm -rf out/wheel
	scripts/wheel.sh out/wheel $(PYTHON)

# Installs the wheel into an empty environment, and uses it there.
test-wheel: wheel
	python scripts/check_wheel.py out/wheel/*.whl

# The backend's tests on the oldest, a middle and the newest PyTorch. Each takes 5 to 7 GB.
# `make test-torch-releases RELEASES=2.9 TESTS="-k dropout"` runs others, or a part.
RELEASES := 2.8 2.11 2.16
TORCH_VENVS := out/torch-venvs
test-torch-releases: setup build/build.ninja
	cmake --build --preset default --target opweld opweld-python
	scripts/test-torch-releases.sh $(TORCH_VENVS) "$(RELEASES)" $(TESTS)

# Packs out/gpu-check for a machine with a GPU.
gpu-check: wheel
	cmake --build --preset default --target opweld-python shuffled-tasks
	scripts/gpu-check/pack.sh out/wheel/*.whl

# clang's runtimes for the three targets below.
sanitizers:
	scripts/setup.sh --sanitizers

test-asan: frameworks
test-asan test-tsan: test-%: sanitizers
	cmake --preset $*
	cmake --build --preset $*
	ctest --preset $* --parallel $(shell nproc)

# `make fuzz DURATION=60 READERS=json`. The inputs in out/fuzz are kept for the next run.
DURATION := 600
READERS := json npy weld
fuzz: sanitizers
	cmake --preset asan
	cmake --build --preset asan --target opweld $(READERS:%=%-fuzzer)
	OPWELD_CACHE=off python test/fuzz/seeds.py build-asan/bin/opweld out/fuzz
	for reader in $(READERS); do \
	  build-asan/bin/$$reader-fuzzer out/fuzz/$$reader -artifact_prefix=out/fuzz/$$reader- \
	    -max_total_time=$(DURATION) -max_len=16384 -timeout=30 -rss_limit_mb=4096 || exit; \
	done

# `make math-exhaustive FUNCTIONS="exp log"`. It skips the code that has passed before.
math-exhaustive: setup build/build.ninja
	cmake --build --preset default --target math-exhaustive
	build/bin/math-exhaustive --keep out/math $(FUNCTIONS)

build/build.ninja: CMakePresets.json
	cmake --preset default
