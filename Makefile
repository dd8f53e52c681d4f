# A thin front for CMake and the scripts. The first build takes options: make CMAKE_FLAGS=-DCXLA_CODEGEN=OFF

PYTHON := .venv/bin/python
NEW_PYTHON := python3.13
TORCH_VENV := build/venv-torch
WHEEL_VENV := build/venv-wheel
COUNT := 100000
FIRST := 0
LEAN := $(foreach part,CODEGEN PLOT OPENCL MPI AVX2 AVX512,-DCXLA_$(part)=OFF)

.PHONY: all demo test test-libraries test-newest-jax test-training test-gpt2 test-plugins test-jax-suite accuracy lint sanitize fuzz
.PHONY: format bench bench-sweep bench-eager bench-latency bench-training bench-inference clean test-tools
.PHONY: test-vendors test-opencl bench-opencl test-mpi bench-mpi bundle fuzz-parsers soak
.PHONY: package wheel test-installs test-aarch64 sanitize-threads coverage
.NOTPARALLEL:

all:
	@scripts/packages require tools
	@test -f build/build.ninja || cmake -S . -B build -G Ninja $(CMAKE_FLAGS)
	@cmake --build build

demo:
	@scripts/packages install tools libraries data
	@$(MAKE) --no-print-directory all
	build/cxla run examples/square_wave.mlir
	build/cxla bench examples/square_wave.mlir --warm-up 0.5
	build/examples/mnist --data fashion --model mlp --out build/demo

test: test-tools
	@$(PYTHON) scripts/run_tests.py

# Each makes an environment of its own, with the newest releases that its Python can have.
test-libraries: all
	python3 -m venv build/venv-libraries
	build/venv-libraries/bin/pip install --quiet --upgrade jax==0.10.2 flax optax numpyro diffrax pytest
	build/venv-libraries/bin/pytest tests/jax/libraries.py

# All of StableHLO's testdata, and an epoch of training, through our own plugin and OpenXLA's.
test-plugins: test-tools all
	$(PYTHON) -m pytest -s tests/backend/pjrt/all_programs.py

test-opencl: test-tools
	cmake -S . -B build -G Ninja -DCXLA_TESTS=ON
	cmake --build build
	$(PYTHON) -m pytest -s --durations=0 tests/backend/opencl/long_runs.py

test-mpi: test-tools all
	$(PYTHON) -m pytest -s tests/backend/mpi/long_runs.py

test-gpt2: all
	python3 -m venv $(TORCH_VENV)
	$(TORCH_VENV)/bin/pip install --quiet --upgrade torch transformers pytest
	$(TORCH_VENV)/bin/pytest tests/examples/gpt2_transformers.py

test-newest-jax: all
	$(NEW_PYTHON) -m venv build/venv-newest
	build/venv-newest/bin/pip install --quiet --upgrade jax pytest
	build/venv-newest/bin/pytest tests/jax

test-training: test-tools all
	$(PYTHON) -m pytest -s --durations=0 tests/train/accuracy.py

# JAX's own tests: make test-jax-suite JAX_SOURCE=../jax [SUITE='nn_test --cases 1']
test-jax-suite: all
	@test -n "$(JAX_SOURCE)" || { echo "JAX_SOURCE must name a checkout of jax-ml/jax at jax-v0.10.2" >&2; exit 2; }
	python3 -m venv build/venv-jax-suite
	build/venv-jax-suite/bin/pip install --quiet jax==0.10.2 absl-py flatbuffers hypothesis mpmath pytest-timeout pytest-xdist
	build/venv-jax-suite/bin/python scripts/jax_suite.py $(JAX_SOURCE) $(SUITE)

# The vendors' own plugins, with no network and none of their hardware. It installs 5 GB into build/vendors.
test-vendors: test-tools all
	$(PYTHON) -m pytest tests/backend/pjrt/real_plugins.py

# For a machine with an accelerator: docs/vendors.md.
bundle: test-tools all
	$(PYTHON) scripts/bundle.py build/bundle

# The table of errors in docs/numerics.md.
accuracy: test-tools
	cmake -S . -B build -G Ninja -DCXLA_TESTS=ON
	cmake --build build --target maths_accuracy
	build/tests/maths_accuracy

lint sanitize sanitize-threads coverage: test-tools
	@$(PYTHON) scripts/run_tests.py $@

fuzz:
	@scripts/packages install tools libraries tests
	@cmake -S . -B build -G Ninja -DCXLA_TESTS=ON $(CMAKE_FLAGS) > /dev/null
	@cmake --build build --target cxla cxla-fuzz
	build/cxla-fuzz --count $(COUNT) --first $(FIRST) --output build/fuzz-failures

# Ten minutes for each reader: make fuzz-parsers [PARSERS='text npy --seconds 60']
fuzz-parsers: test-tools
	@scripts/packages install fuzzing
	@cmake -S . -B build -G Ninja -DCXLA_TESTS=ON > /dev/null
	@cmake --build build --target cxla cxla-fuzz
	@CC=clang cmake -S . -B build-fuzz -G Ninja -DCXLA_TESTS=ON -DCXLA_SANITIZE=fuzzer $(LEAN) > /dev/null
	@cmake --build build-fuzz --target cxla-fuzz-parsers
	$(PYTHON) scripts/fuzz_parsers.py $(PARSERS)

soak: test-tools
	cmake -S . -B build -G Ninja -DCXLA_TESTS=ON
	cmake --build build --target soak cxla-codegen
	build/tests/soak

format: test-tools
	find include src tools tests fuzz bench examples -name '*.[ch]' -exec clang-format -i {} +
	$(PYTHON) -m ruff format

bench: test-tools all
	PYTHONPATH=python $(PYTHON) bench/compare.py $(WORKLOADS)

bench-sweep: test-tools all
	PYTHONPATH=python $(PYTHON) bench/sweep.py $(KINDS)

bench-eager: test-tools all
	PYTHONPATH=python $(PYTHON) bench/eager.py

bench-latency: all
	build/bench/latency

bench-opencl: test-tools
	cmake -S . -B build -G Ninja -DCXLA_BENCHMARKS=ON
	cmake --build build --target opencl_bench
	build/bench/opencl_bench

bench-mpi: test-tools
	cmake -S . -B build -G Ninja -DCXLA_BENCHMARKS=ON
	cmake --build build --target all_reduce_bench cxla-mpi cxla-codegen
	mpirun -n 2 $(MPI_FLAGS) build/bench/all_reduce_bench

bench-training: test-tools all
	$(PYTHON) bench/training.py $(if $(TORCH_PYTHON),--torch-python $(TORCH_PYTHON))

bench-inference: test-tools all
	python3 -m venv $(TORCH_VENV)
	$(TORCH_VENV)/bin/pip install --quiet --upgrade torch onnx onnxruntime
	$(PYTHON) bench/inference.py --peer-python $(TORCH_VENV)/bin/python

# A tarball and a Debian package, in build.
package: all
	@scripts/packages install packaging
	cd build && cpack

# An sdist, and from it a wheel that holds its libraries. The wheel leaves MPI out, which must be the launcher's own.
wheel:
	@scripts/packages install tools libraries packaging
	rm -rf build/dist build/dist-bare
	python3 -m venv $(WHEEL_VENV)
	$(WHEEL_VENV)/bin/pip install --quiet --upgrade auditwheel build patchelf
	$(WHEEL_VENV)/bin/python -m build -Ccmake.define.CXLA_MPI=OFF --outdir build/dist-bare
	PATH="$(CURDIR)/$(WHEEL_VENV)/bin:$$PATH" auditwheel repair --wheel-dir build/dist build/dist-bare/*.whl
	mv build/dist-bare/*.tar.gz build/dist

test-installs: test-tools package wheel
	$(PYTHON) -m pytest -s tests/frame/installs.py

# The cross build, under qemu.
test-aarch64: test-tools all
	@scripts/packages install cross
	@scripts/get-aarch64-libraries build-aarch64/sysroot
	cmake -S . -B build-aarch64 -G Ninja --toolchain cmake/aarch64-linux-gnu.cmake -DCXLA_TESTS=ON \
	  -DCXLA_SYSROOT=$(CURDIR)/build-aarch64/sysroot
	cmake --build build-aarch64
	$(PYTHON) scripts/cross_test.py

clean:
	rm -rf build build-sanitize build-fuzz build-thread build-aarch64 build-coverage

test-tools:
	@scripts/packages install tools libraries data tests
	@scripts/make-venv
	@scripts/get-xla-plugin
