# make demo [FILE=...]         set up, then make a float16 batch, or load a file, on the best device
# make test [PEERS=no]         set up, then run every test; PEERS=no leaves out other libraries
# make test-compat             what was written or built for the release, against this build
# make soak [SCALE=20] [SEED=1]   the proofs at length, under sanitizers: see docs/reliability.md
# make docs                   set up, then build the manual as a site, and check its links
# make wheel                  manylinux wheels in dist/, each installed and run
# make lint, make format
PYTHON ?= python3
VENV ?= .venv
VENV_OPTIONS ?=
BUILD ?= build/make
PEERS ?= yes
WERROR ?= OFF
JOBS ?= $(shell nproc)
SCALE ?= 20
SEED ?= 1

SHELL := bash
COMMA := ,
.SHELLFLAGS := -euo pipefail -c
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export USMEM_BUILD_DIR := $(abspath $(BUILD))
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest -q --timeout 600
WITHOUT_OPENCL := tests/python $(addprefix --ignore=tests/python/test_,opencl.py kernels.py)
# One folder for every target, so that nothing is compiled twice.
INSTALL := $(PIP_INSTALL) --no-build-isolation --no-deps -Cbuild-dir=$(BUILD) \
  -Ccmake.define.USMEM_WERROR=$(WERROR)
NATIVE_FOLDERS := $(wildcard backends examples include kernels python sdk src tests tools)
NATIVE_FILES = $(shell find $(NATIVE_FOLDERS) -name build -prune -o \
  -regextype egrep -regex '.*\.(c|h|cpp|hpp)' -print)

.PHONY: demo test test-native test-python build peers lint lint-format lint-python lint-native \
  format clean test-sanitized soak soak-steps soak-native soak-fuzz soak-python test-free-threaded \
  test-late test-oldest-numpy test-compat lint-layers package docs

demo: package
	@$(BIN)/python examples/demo.py $(if $(FILE),"$(FILE)")

# Without the tests, so that it needs no GoogleTest.
package: $(VENV)/has-build
	@echo "Building usmem; the first time takes a few minutes."
	@$(INSTALL) -Ccmake.define.USMEM_TESTS=OFF .

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)

# A dependency group of pyproject.toml. Groups came with pip 25.1.
$(VENV)/has-build: pyproject.toml | $(VENV)/pyvenv.cfg
	$(PIP_INSTALL) 'pip>=25.1'
	$(PIP_INSTALL) --group build
	@touch $@

# One at a time, since two of pip may not write the same package; both overlap the compiler.
$(VENV)/has-test: $(VENV)/has-build
	$(PIP_INSTALL) --group test --group lint
	@touch $@

$(VENV)/has-peers: $(VENV)/has-test
	$(PIP_INSTALL) --no-compile --group peers
	@touch $@

$(BUILD)/cuda-wheels/installed: $(VENV)/has-build
	$(PIP_INSTALL) --no-deps --upgrade --target $(@D) --group cuda
	@touch $@

build: $(VENV)/has-build $(if $(filter yes,$(PEERS)),$(BUILD)/cuda-wheels/installed)
	$(INSTALL) -Ccmake.define.USMEM_TESTS=ON .

# The SYCL plug-in builds against the runtime that comes with dpctl, which is for x86-64 only.
SYCL_BUILD := $(if $(filter yes-x86_64,$(PEERS)-$(shell uname -m)),$(abspath $(BUILD))-sycl)
peers: $(VENV)/has-peers
ifdef SYCL_BUILD
	$(PIP_INSTALL) --no-build-isolation --no-deps -Cbuild-dir=$(SYCL_BUILD) \
	  -Ccmake.define.USMEM_TESTS=ON -Ccmake.define.USMEM_WERROR=$(WERROR) ./backends/sycl
endif

READY := build $(VENV)/has-test $(if $(filter yes,$(PEERS)),peers)

test: test-native test-python test-late test-oldest-numpy test-sanitized

test-native: $(READY)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --timeout 600
ifdef SYCL_BUILD
	ctest --test-dir $(SYCL_BUILD) --output-on-failure --no-tests=error --timeout 600
	USMEM_BACKENDS=sycl OCL_ICD_VENDORS=$(SYCL_BUILD)/vendors/ LD_LIBRARY_PATH=$(SYCL_BUILD)/usmem_sycl \
	  timeout 600 $(BUILD)/tests/test_conformance --gtest_brief=1
endif

# Any free-threaded interpreter will do; by default micromamba installs conda-forge's.
FREE_THREADED := $(abspath $(BUILD))-free-threaded
FREE_PYTHON ?= $(FREE_THREADED)/conda/bin/python

$(FREE_THREADED)/conda/bin/python:
	micromamba create -q -y -p $(FREE_THREADED)/conda -c conda-forge python-freethreading=3.14

$(FREE_THREADED)/venv/has-test: pyproject.toml | $(FREE_PYTHON)
	$(FREE_PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --group build --group test
	@touch $@

# Unoptimised, which compiles in a third of the time and keeps nanobind's own checks.
test-free-threaded: $(FREE_THREADED)/venv/has-test
	PATH=$(<D)/bin:$$PATH python -m pip install --quiet --disable-pip-version-check \
	  --no-build-isolation --no-deps -Cbuild-dir=$(FREE_THREADED)/build \
	  -Ccmake.build-type=Debug -Ccmake.define.CMAKE_CXX_FLAGS_DEBUG=-O0 .
	$(<D)/bin/python -c 'import sys, usmem._usmem; assert not sys._is_gil_enabled()'
	env -u USMEM_BUILD_DIR -u USMEM_SOAK_SCALE -u CI USMEM_BACKENDS=builtin $(<D)/bin/python \
	  -m pytest -q --timeout 600 $(WITHOUT_OPENCL)

test-python: $(READY)
	$(PYTEST) --durations 10 --ignore tests/compat

# The test device runs work as late as it can, so a missing wait shows as wrong data.
test-late: $(READY)
	USMEM_BACKENDS=builtin,test USMEM_DEVICE=test,builtin $(PYTEST) $(WITHOUT_OPENCL)

# The lowest version that pyproject.toml allows, and an ml_dtypes that goes with it.
OLDEST_NUMPY := $(shell sed -n 's/^dependencies = .*"numpy>=\([0-9.]*\)".*/\1/p' pyproject.toml)
OLDEST := $(abspath $(BUILD))-oldest-numpy
$(OLDEST)/has-numpy: pyproject.toml | $(VENV)/has-build
	rm -rf $(@D)
	$(PIP_INSTALL) --no-compile --no-warn-conflicts --only-binary :all: --target $(@D) \
	  numpy==$(OLDEST_NUMPY) ml_dtypes
	@touch $@

# That NumPy has no wheel for a later Python. CI fails there, where a user's run skips.
ifneq ($(CI)$(shell $(PYTHON) -c 'import sys; print("yes" * (sys.version_info < (3, 12)))'),)
test-oldest-numpy: $(READY) $(OLDEST)/has-numpy
	PYTHONPATH=$(OLDEST) $(BIN)/python -c \
	  'import numpy; assert numpy.__version__ == "$(OLDEST_NUMPY).0", numpy.__version__'
	PYTHONPATH=$(OLDEST) $(PYTEST) tests/package/test_{docs,examples}.py \
	  -k 'test_python or test_left_out or test_shell or test_demo or test_loader'
else
test-oldest-numpy:
	@echo "Skipped: NumPy $(OLDEST_NUMPY) needs Python 3.11 or older."
endif

test-compat: $(READY)
	$(PYTEST) -rsP tests/compat

# $(call sanitized,FOLDER,SANITIZERS,FLAGS,TARGETS[,CMAKE OPTIONS]) builds without Python, and
# leaves the programs in $(BUILD)-FOLDER/tests.
define sanitized
cmake -S . -B $(BUILD)-$1 -G Ninja --log-level=WARNING -DUSMEM_TESTS=ON -DUSMEM_SANITIZE=$2 \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS='$3' -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 $5
cmake --build $(BUILD)-$1 --parallel $(JOBS) --target $4
endef
# Drivers are not built for the sanitizers, so they stay out.
SANITIZED_RUN := USMEM_BACKENDS=builtin,test UBSAN_OPTIONS=print_stacktrace=1 \
  TSAN_OPTIONS=halt_on_error=1
# Seconds after which a proof counts as hung. It grows with the length of a soak.
HUNG_AFTER := $$((600 + 60 * $${USMEM_SOAK_SCALE:-0}))

test-sanitized: $(VENV)/has-build
	$(call sanitized,asan,address$(COMMA)undefined,-O0 -g1,test_proof test_runtime test_conformance)
	for part in proof runtime conformance; do \
	  $(SANITIZED_RUN) timeout $(HUNG_AFTER) $(BUILD)-asan/tests/test_$$part --gtest_brief=1; done
	$(call sanitized,tsan,thread,-O0 -g1,test_proof)
	$(SANITIZED_RUN) timeout $(HUNG_AFTER) $(BUILD)-tsan/tests/test_proof --gtest_brief=1 \
	  --gtest_filter='Threads.*'

# Each step takes its length and seed from the two variables, and prints `count: PART: NUMBER UNIT`.
soak:
	USMEM_SOAK_SCALE=$(SCALE) USMEM_SOAK_SEED=$(SEED) $(MAKE) --no-print-directory soak-steps 2>&1 | \
	  $(PYTHON) tools/soak_summary.py

soak-steps: soak-native soak-fuzz soak-python

soak-native: test-sanitized

soak-fuzz: $(VENV)/has-build
	$(call sanitized,fuzz,fuzzer-no-link$(COMMA)address$(COMMA)undefined,-O0 -g1,usmem_fuzz,-DCMAKE_CXX_COMPILER=clang++)
	$(SANITIZED_RUN) tools/libfuzzer.sh $(BUILD)-fuzz/tests/usmem_fuzz $(SCALE)

soak-python: $(READY) test-free-threaded
	$(BIN)/python -m pytest -q -s --timeout $(HUNG_AFTER) \
	  tests/python/test_{fuzz,file_fuzz,stress,hard_cases}.py tests/package/test_file_faults.py
	USMEM_BACKENDS=builtin $(FREE_THREADED)/venv/bin/python -m pytest -q -s --timeout $(HUNG_AFTER) \
	  tests/python/test_stress.py -k 'gil or threads_allocate'

lint: lint-format lint-layers lint-python lint-native

lint-layers:
	$(PYTHON) tools/layers.py

lint-format:
	@clang-format --dry-run --Werror $(NATIVE_FILES)

lint-python: $(VENV)/has-test
	ruff format --check .
	ruff check .
	mypy

# A unity file holds all sources of one target, so the standard headers are read once for each.
lint-native: build $(if $(SYCL_BUILD),peers)
	$(BIN)/python tools/tidy.py --jobs $(JOBS) $(BUILD) $(SYCL_BUILD)

format: $(VENV)/has-test
	@clang-format -i $(NATIVE_FILES)
	ruff check --fix-only .
	ruff format .

# Beside the tests or the linters, the docs share their build, and wait for their turn at pip.
DOCS_AFTER := $(if $(filter test% lint% soak% build,$(MAKECMDGOALS)),$(READY),package)
SITE := build/docs
# The system's, or else conda-forge's through micromamba.
DOXYGEN ?= $(or $(shell command -v doxygen),$(BUILD)-doxygen/bin/doxygen)

$(BUILD)-doxygen/bin/doxygen:
	@command -v micromamba >/dev/null || { echo "make docs needs doxygen or micromamba" >&2; exit 1; }
	micromamba create -q -y -p $(abspath $(BUILD))-doxygen -c conda-forge doxygen

$(VENV)/has-docs: $(VENV)/has-build | $(DOCS_AFTER)
	$(PIP_INSTALL) --group docs
	@touch $@

# From nothing each time, since Sphinx does not check the links of a page that has not changed.
docs: $(DOXYGEN) $(VENV)/has-docs $(DOCS_AFTER)
	rm -rf $(SITE) build/doxygen
	mkdir -p build
	$(DOXYGEN) docs/Doxyfile
	USMEM_BACKENDS=builtin sphinx-build --quiet --fail-on-warning --doctree-dir $(SITE)/doctrees \
	  docs $(SITE)/html
	@echo "Open $(SITE)/html/index.html in a browser."

include $(wildcard tools/*.mk)

clean:
	rm -rf $(BUILD) $(addprefix $(BUILD)-,sycl free-threaded oldest-numpy release asan tsan fuzz) \
	  $(BUILD)-wheels $(BUILD)-doxygen $(SITE) build/doxygen
