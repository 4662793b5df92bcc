PYTHON ?= python3
VENV := .venv
GPU_PYTHON := $(shell command -v $(PYTHON))
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
PIP := $(VENV)/bin/python -m pip --quiet

NATIVE_SOURCES := $(shell find native -type f)
# The install lists the modules, so it is repeated when a folder gains or loses a file.
PACKAGE_FOLDERS := $(shell find nnrt operations tools -type d -not -name __pycache__)
CPP_FILES := $(shell find . -type d \( -name build -o -name $(VENV) \) -prune -false -o -name '*.cpp' -o -name '*.cu' -o -name '*.h')
install = (echo "Building nnrt. The first time, compiling the kernels takes a few minutes." && \
	rm -f $(VENV)/.built && \
	NNRT_BUILD_ISAS=$(1) $(PIP) install --no-build-isolation --editable . && \
	$(VENV)/bin/python -m compileall -q nnrt operations tools)
CONFIGURE_REPLAY := cmake -S native -G Ninja -DCMAKE_BUILD_TYPE=Release \
	-DNNRT_MAIN=$(CURDIR)/tests/emulation/replay.cpp

.PHONY: demo build test test-avx512 test-avxvnni test-arm test-installs lint format generated interface clean
.PHONY: test-arm-oracles bench docs test-ptx test-gpu bench-gpu gpu-build gpu-data gpu-report
.PHONY: sanitize sanitize-threads sanitized-build test-planted fuzz

# Unless a full build is at hand, this one leaves out all between the baseline and the newest.
demo: $(VENV)/.build
	@$(MAKE) --no-print-directory --question build || $(call install,newest)
	@$(MAKE) --no-print-directory --silent $(VENV)/.demo
	$(VENV)/bin/nnrt demo

build: $(VENV)/.built

test: build $(VENV)/.test
	OPENBLAS_NUM_THREADS=1 $(VENV)/bin/python -m pytest -n auto --maxprocesses 8 --dist worksteal

docs: build $(VENV)/.docs
	$(VENV)/bin/mkdocs build --strict --quiet

bench: build $(VENV)/.bench
	$(VENV)/bin/python benchmarks/models.py
	$(VENV)/bin/python benchmarks/batches.py
	$(VENV)/bin/python benchmarks/memory.py
	$(VENV)/bin/python benchmarks/streams.py
	$(VENV)/bin/python benchmarks/startup.py
	$(VENV)/bin/python benchmarks/flagship.py

GPU_TESTS := tests/nnrt/backends/cuda tests/nnrt/api/test_torch.py \
	$(wildcard tests/operations/test_*_golden.py) tests/operations/test_binary_op.py \
	$(foreach name,emulator nvrtc,--ignore tests/nnrt/backends/cuda/test_$(name).py)

# Runs the GPU tests on the PTX that NVRTC emits, and requires every kernel instance to be launched.
test-ptx: export NNRT_TEST_PTX := $(CURDIR)/build/ptx-launches.txt
test-ptx: build $(VENV)/.test
	rm -f $(NNRT_TEST_PTX)
	NNRT_TEST_CUDA=1 OPENBLAS_NUM_THREADS=1 $(VENV)/bin/python -m pytest -n auto $(GPU_TESTS)
	PYTHONPATH=tests $(VENV)/bin/python -W ignore::RuntimeWarning -m support.emulator.ptx

# For a machine with a card and no network, with the packages of GPU_PYTHON that docs/gpu.md lists.
# REHEARSE=1 uses the emulator in place of the card.
NNRT_TEST_DATA ?= ../shared
GPU_DATA := build/gpu-data
GPU_MODELS := resnet8_int8 kws_dscnn_int8 mobilenet_v2_1.0_224_int8
GPU_REPORT ?= build/gpu-report.txt
ON_GPU := $(if $(REHEARSE),,NNRT_TEST_GPU=1) NNRT_REQUIRE_DATA=1 NNRT_TEST_DATA=$(GPU_DATA) \
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=$(CURDIR)/build/gpu $(GPU_PYTHON)

gpu-report: SHELL := bash
gpu-report:
	mkdir -p $(dir $(GPU_REPORT))
	set -o pipefail; { $(if $(REHEARSE),echo A rehearsal on the emulator,nvidia-smi) && \
		time $(MAKE) --keep-going test-gpu bench-gpu; } 2>&1 | tee $(GPU_REPORT)

# The time limit leaves room for the benchmarks, even if a test hangs.
test-gpu: gpu-build
	$(if $(REHEARSE),,timeout --signal INT --kill-after 10 360) \
		env $(ON_GPU) -m pytest -n auto --maxprocesses 12 --dist worksteal --tb short $(GPU_TESTS)

bench-gpu: gpu-build
	$(ON_GPU) benchmarks/gpu.py $(if $(REHEARSE),--dry-run)

gpu-build: gpu-data
	NNRT_BUILD_ISAS=newest $(GPU_PYTHON) -m pip --quiet install --no-index --no-deps \
		--no-build-isolation --config-settings build-dir=build/gpu-objects --upgrade --target build/gpu .

gpu-data: $(GPU_DATA)

$(GPU_DATA):
	rm -rf $@.part && mkdir -p $@.part/models $@.part/specs
	cp -RL --no-preserve=mode $(NNRT_TEST_DATA)/cts $@.part
	cp -RL --no-preserve=mode $(NNRT_TEST_DATA)/specs/golden $@.part/specs
	cp $(foreach name,$(GPU_MODELS),$(NNRT_TEST_DATA)/models/$(name).*) $@.part/models
	mv $@.part $@

# The kernels of other processors, under emulators. docs/platforms.md lists what to install.
test-avx512: build/recording
	$(CONFIGURE_REPLAY) -B build/replay-avx512 -DNNRT_LEAVE_OUT="baseline;avx2;avxvnni"
	cmake --build build/replay-avx512
	tests/emulation/bochs.sh build/replay-avx512/_native $< build/bochs avx512

test-avxvnni: build/recording
	$(CONFIGURE_REPLAY) -B build/replay-avxvnni -DNNRT_LEAVE_OUT="baseline;avx2;avx512" \
		-DCMAKE_CXX_FLAGS=-DNNRT_VNNI_AS_AVX512
	cmake --build build/replay-avxvnni
	tests/emulation/bochs.sh build/replay-avxvnni/_native $< build/bochs-avxvnni avxvnni

test-arm-oracles: build $(VENV)/.test
	tests/emulation/arm64_oracles.sh build/arm64
	NNRT_ARM64_PYTHON=$(CURDIR)/build/arm64/python $(VENV)/bin/python -m pytest -k arm64 \
		tests/operations/test_arithmetics.py

test-arm: build/recording
	$(CONFIGURE_REPLAY) -B build/replay-arm -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
		-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
	cmake --build build/replay-arm
	qemu-aarch64 -cpu neoverse-n1 build/replay-arm/_native $< neon
	qemu-aarch64 -cpu cortex-a72 build/replay-arm/_native $< baseline

build/recording: $(VENV)/.built $(VENV)/.test $(shell find nnrt operations tests -name '*.py')
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=tests $(VENV)/bin/python -m emulation.record $@.part
	mv $@.part $@

SANITIZED := tests/safety/sanitized
GRAPHS ?= 300
TRIALS ?= 10000

sanitize: sanitize-threads sanitized-build
	$(SANITIZED) pytest --quiet tests/safety tests/nnrt/runtime/test_plan_reuse.py \
		tests/nnrt/runtime/test_symbolic_shapes.py tests/nnrt/api/test_state.py -k 'not cuda'
	NNRT_ISA=baseline $(SANITIZED) nnrt conformance
	$(SANITIZED) nnrt conformance
	$(SANITIZED) nnrt conformance --random $(GRAPHS)
	$(SANITIZED) python -m fuzzing --target values --trials $(TRIALS)

sanitize-threads:
	mkdir -p build
	$(CXX) -std=c++20 -O1 -g -fsanitize=thread -Inative -Inative/include -o build/thread_pool_stress \
		tests/safety/thread_pool_stress.cpp native/runtime/thread_pool.cpp native/runtime/cancel_token.cpp
	build/thread_pool_stress

# Shows that the sanitized build catches planted faults. One instruction set is enough for that.
test-planted: SANITIZED_ISAS := -DNNRT_LEAVE_OUT="avx512;avxvnni;avx2;neon"
test-planted: sanitized-build
	$(SANITIZED) pytest --quiet tests/safety/test_planted_faults.py

sanitized-build: build $(VENV)/.test
	$(VENV)/bin/cmake -S native -B build/sanitize -G Ninja -DNNRT_SANITIZE=ON \
		-DNNRT_BUILD_ISAS=host -DNNRT_LEAVE_OUT= $(SANITIZED_ISAS) $(CMAKE_ARGS) \
		-DPython_EXECUTABLE=$(CURDIR)/$(VENV)/bin/python \
		-Dpybind11_DIR=$$($(VENV)/bin/python -m pybind11 --cmakedir)
	$(VENV)/bin/cmake --build build/sanitize
	$(VENV)/bin/cmake --install build/sanitize --prefix build/sanitize > /dev/null

fuzz: build $(VENV)/.test
	OPENBLAS_NUM_THREADS=1 PYTHONPATH=tests $(VENV)/bin/python -m fuzzing --trials $(TRIALS)

lint: build $(VENV)/.test $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	@$(VENV)/bin/clang-format --dry-run --Werror $(CPP_FILES)
	$(VENV)/bin/mypy

format: $(VENV)/.lint
	$(VENV)/bin/ruff check --quiet --fix-only .
	$(VENV)/bin/ruff format --quiet .
	@$(VENV)/bin/clang-format -i $(CPP_FILES)

# The stub of nnrt.ops, the table and the index of operations, and the tables of ONNX's schemas and tests.
generated: build $(VENV)/.test
	$(VENV)/bin/python -m nnrt.tools.generate
	PYTHONPATH=tests $(VENV)/bin/python -m support.onnx_node_tests

# Pins the public names and signatures as they are now.
interface: build
	$(VENV)/bin/python tests/packaging/test_interface.py

# A wheel, an sdist and a git URL, each in an empty environment, with each of PYTHONS.
test-installs:
	$(PYTHON) tests/packaging/installs.py $(PYTHONS)

clean:
	rm -rf $(VENV) build

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)
	$(PIP) install --upgrade 'pip>=25.1'

$(addprefix $(VENV)/.,build demo test lint bench docs): $(VENV)/.%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(PIP) install --group $*
	touch $@

$(VENV)/.built: $(VENV)/.build $(NATIVE_SOURCES) $(PACKAGE_FOLDERS)
	@$(call install,$${NNRT_BUILD_ISAS:-host})
	touch $@
