# The core and its C++ tests with other toolchains, optimised and with warnings as errors. Both also
# check that conversions give the same bits as with the default compiler on this processor.
# make test-clang [CLANG=clang-14] [CTEST_OPTIONS='-R proof']
# make test-aarch64 [GTEST_SOURCES=...] [CTEST_OPTIONS=...]     under qemu-user
CLANG ?= clang
CLANGXX ?= $(subst clang,clang++,$(CLANG))
GTEST_SOURCES ?= /usr/src/googletest
CTEST_OPTIONS ?=

.PHONY: test-clang test-aarch64 needs-cmake needs-clang needs-aarch64 native-digests

# $(call needs,PROGRAM,DEBIAN PACKAGE)
needs = @command -v $1 >/dev/null || { echo "$1 is missing; on Debian or Ubuntu, install $2." >&2; exit 1; }

# $(call core_build,FOLDER,CMAKE OPTIONS,TARGETS) builds in $(BUILD)-FOLDER.
define core_build
cmake -S . -B $(BUILD)-$1 -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DUSMEM_TESTS=ON \
  -DUSMEM_WERROR=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 $2
cmake --build $(BUILD)-$1 --parallel $(JOBS) --target $3
endef

# $(call same_digests,FOLDER,COMMAND PREFIX). A line that differs names its conversion.
define same_digests
$2 $(BUILD)-$1/tests/conversion_digests >$(BUILD)-$1/digests.txt
diff $(BUILD)-native/digests.txt $(BUILD)-$1/digests.txt
@echo "All $$(wc -l <$(BUILD)-$1/digests.txt) conversions give the same bits."
endef

# With CI set, a test would fail for want of NVRTC or an OpenCL runtime that only `make test` installs.
core_tests = env -u CI ctest --test-dir $(BUILD)-$1 --parallel $(JOBS) --output-on-failure \
  --no-tests=error --timeout 1800 $(CTEST_OPTIONS)

needs-cmake:
	$(call needs,cmake,cmake)
	$(call needs,ninja,ninja-build)

needs-clang: needs-cmake
	$(call needs,$(CLANGXX),clang)

needs-aarch64: needs-cmake
	$(call needs,aarch64-linux-gnu-g++,g++-aarch64-linux-gnu)
	$(call needs,qemu-aarch64,qemu-user)
	@test -f $(GTEST_SOURCES)/CMakeLists.txt || { echo "GoogleTest's sources are not in" \
	  "$(GTEST_SOURCES); on Debian or Ubuntu, install googletest, or set GTEST_SOURCES." >&2; exit 1; }

native-digests: needs-cmake
	$(call core_build,native,,conversion_digests)
	$(BUILD)-native/tests/conversion_digests >$(BUILD)-native/digests.txt

test-clang: needs-clang native-digests
	$(call core_build,clang,-DCMAKE_C_COMPILER=$(CLANG) -DCMAKE_CXX_COMPILER=$(CLANGXX),all conversion_digests)
	$(call same_digests,clang,)
	$(call same_digests,clang,USMEM_ISA=portable)
	$(call core_tests,clang)

test-aarch64: needs-aarch64 native-digests
	$(call core_build,aarch64,-DCMAKE_TOOLCHAIN_FILE=$(CURDIR)/tools/aarch64.cmake \
	  -DUSMEM_GTEST_SOURCES=$(GTEST_SOURCES),all conversion_digests)
	$(call same_digests,aarch64,tools/qemu_aarch64.sh)
	$(call core_tests,aarch64)

.PHONY: clean-toolchains
clean: clean-toolchains
clean-toolchains:
	rm -rf $(addprefix $(BUILD)-,native clang aarch64)
