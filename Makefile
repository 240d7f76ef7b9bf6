# Shortcuts for Debian, and for systems that are built on it. Each installs the packages that it lacks, with sudo if need be.
#   make demo    builds, and streams a simulated scan through the service
#   make build   builds build/release/conestream, and all else that `cmake --install build/release` installs
#   make package builds Debian packages in build/release/packages
#   make test    builds, and runs the unit tests and the tests of the command and the Python module
#   make arm64   cross-compiles into build/arm64, on Debian. arm64-package and arm64-test go on from there
#   make lint    checks format, static analysis and the order of the folders
#   make asan    runs the pipeline's tests under AddressSanitizer and UndefinedBehaviorSanitizer
#   make tsan    runs them under ThreadSanitizer
#   make fuzz    runs each libFuzzer target for FUZZ_SECONDS

# A name that ends in ? is installed where the distribution has it: Ubuntu 22.04 keeps zmq.hpp in libzmq3-dev, and
# Ubuntu has Chromium only as a snap.
BUILD_PACKAGES := g++ ccache cmake ninja-build pkg-config libblosc-dev libboost-dev libcli11-dev libeigen3-dev \
  libfmt-dev libgmock-dev libgtest-dev libhwy-dev libgdcm-dev libnifti2-dev libopenigtlink-dev libpng-dev \
  libpugixml-dev libspdlog-dev libtbb-dev libtiff-dev libyaml-cpp-dev libzmq3-dev cppzmq-dev? nlohmann-json3-dev \
  libhdf5-dev libjpeg-dev libisal-dev liblz4-dev libxrl-dev zlib1g-dev libdlpack-dev pybind11-dev python3-dev libdcmtk-dev \
  libsimpleini-dev
DEB_PACKAGES := dpkg-dev file
TEST_PACKAGES := python3-pytest python3-nibabel python3-numpy python3-pil python3-pydicom python3-scipy \
  python3-tifffile python3-yaml python3-zmq python3-cbor2 python3-crcmod python3-lz4 python3-blosc iproute2 \
  python3-h5py python3-pip dicom3tools libgdcm-tools dcmtk openssl groff-base zsh locales chromium? $(DEB_PACKAGES)
CROSS_PACKAGES := g++-aarch64-linux-gnu qemu-user
LINT_PACKAGES := clang-format-22 clang-tidy-22 python3-venv
FUZZ_PACKAGES := clang-22 libclang-rt-22-dev

BUILD := build/release
LINT_BUILD := build/lint
VENV := build/lint-venv
# It formats, lints and type-checks the viewer's code.
DENO := DENO_NO_UPDATE_CHECK=1 DENO_DIR=$(CURDIR)/build/deno $(CURDIR)/$(VENV)/bin/deno
# For the Python packages of the tests that Debian does not have.
TEST_SITE := build/test-site
PYTHON := /usr/bin/python3
# Such as -DCONESTREAM_CUDA=OFF.
CMAKE_FLAGS :=
FUZZ_SECONDS := 60

install = @.ci/install-packages $(foreach package,$(1),'$(package)')
sources = $$(find .ci $(filter-out build/ shared/ $(2),$(wildcard */)) -regextype egrep -regex '.*\.($(1))')

.PHONY: build configure tools demo package test arm64-configure arm64 arm64-package arm64-test lint asan tsan fuzz
.NOTPARALLEL:

build: configure
	cmake --build $(BUILD) --target installables

configure:
	$(call install,$(BUILD_PACKAGES))
	cmake --preset release --log-level=NOTICE -DPython_EXECUTABLE=$(PYTHON) $(CMAKE_FLAGS)

demo: configure
	cmake --build $(BUILD) --target conestream
	$(BUILD)/conestream demo

package: build
	$(call install,$(DEB_PACKAGES))
	rm -rf $(BUILD)/packages
	cpack --config $(BUILD)/CPackConfig.cmake

test: configure $(TEST_SITE)/installed
	$(call install,$(TEST_PACKAGES))
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error --parallel 2
	CONESTREAM=$(CURDIR)/$(BUILD)/conestream PYTHONPATH=$(TEST_SITE):$(BUILD)/python $(PYTHON) -m pytest

# The libraries go into a root of their own, where they cannot displace this machine's.
libraries = $(filter %-dev %-dev?,$(BUILD_PACKAGES))
arm64-configure:
	$(call install,$(filter-out $(libraries),$(BUILD_PACKAGES)) $(CROSS_PACKAGES))
	@cmake/arm64/fetch-sysroot build/arm64-sysroot $(foreach package,$(libraries),'$(package)')
	cmake --preset arm64 --log-level=NOTICE $(CMAKE_FLAGS)

arm64: arm64-configure
	cmake --build build/arm64 --target installables

arm64-package: arm64
	$(call install,$(DEB_PACKAGES))
	rm -rf build/arm64/packages
	cpack --config build/arm64/CPackConfig.cmake

arm64-test: arm64-configure
	cmake --build build/arm64
	ctest --test-dir build/arm64 --output-on-failure --no-tests=error --parallel $$(nproc) --timeout 36000

# All that test and lint need beside the build, so that the two can then run side by side.
tools: $(TEST_SITE)/installed $(VENV)/installed
	$(call install,$(TEST_PACKAGES) $(LINT_PACKAGES))

# clang-tidy must see each source alone, so it takes its flags from a build folder of its own, in which nothing is built.
lint: $(VENV)/installed
	$(call install,$(BUILD_PACKAGES) $(LINT_PACKAGES))
	cmake --preset release -B $(LINT_BUILD) --log-level=NOTICE -DPython_EXECUTABLE=$(PYTHON) $(CMAKE_FLAGS) -DCMAKE_UNITY_BUILD=OFF
	clang-format-22 --dry-run --Werror $(call sources,c|h|cpp|hpp|cu|cuh)
	! grep -nw typedef $(call sources,cpp|hpp|cu|cuh)
	$(PYTHON) .ci/check_includes.py
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy $(call sources,py|pyi,tests/)
	cd viewer && $(DENO) fmt --check --quiet && $(DENO) lint --quiet && $(DENO) check --quiet --no-remote --no-npm main.js
	$(PYTHON) .ci/tidy.py $(LINT_BUILD)

# On one core oneTBB seldom moves work between threads, which ThreadSanitizer would take minutes to suppress.
asan tsan:
	$(call install,$(BUILD_PACKAGES))
	cmake --preset $@ --log-level=NOTICE
	cmake --build --preset $@
	$(if $(filter tsan,$@),taskset --cpu-list 0) ctest --preset $@

# What a fuzzer finds lands in its corpus folder, which the unit tests replay.
fuzz:
	$(call install,$(BUILD_PACKAGES) $(FUZZ_PACKAGES))
	cmake -S tests/fuzz -B build/fuzz -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22
	cmake --build build/fuzz
	for name in $$(ls tests/fuzz/corpus); do \
	  mkdir -p build/fuzz/$$name && build/fuzz/fuzz_$$name build/fuzz/$$name tests/fuzz/corpus/$$name \
	    -artifact_prefix=tests/fuzz/corpus/$$name/ -max_total_time=$(FUZZ_SECONDS) -timeout=10 -close_fd_mask=2 || exit; \
	done

$(TEST_SITE)/installed: .ci/test-requirements.txt
	$(call install,$(TEST_PACKAGES))
	$(PYTHON) -m pip install --quiet --no-deps --upgrade --target $(TEST_SITE) --requirement $<
	touch $@

$(VENV)/installed: .ci/requirements.txt
	$(call install,$(LINT_PACKAGES))
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@
