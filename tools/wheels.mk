# make wheel [WHEELS="cp312 cp314t"]   manylinux wheels in dist/, each audited, installed and run
# cp312 is for the stable ABI, and so also for every later Python that has a GIL.
WHEELS ?= cp310 cp311 cp312 cp313t cp314t
WHEEL_TOOLS := $(abspath $(BUILD))-wheels
WHEEL_PLATFORM := manylinux_2_28_x86_64
WHEEL_BIN := $(WHEEL_TOOLS)/compiler/bin
WHEEL_CREATE := micromamba create -q -y -c conda-forge -p
WHEEL_PIP := -m pip --quiet --disable-pip-version-check

# In the rules below: the wheel in dist/, and the Pythons that it is tried on.
WHEEL_FILE = dist/usmem-*-$(if $(filter cp312,$*),cp312-abi3,$(*:t=)-$*)-$(WHEEL_PLATFORM).whl
WHEEL_PYTHONS = $(patsubst %,$(WHEEL_TOOLS)/%/bin/python,$* $(if $(filter cp312,$*),cp313 cp314))

.PHONY: wheel
.PRECIOUS: $(WHEEL_TOOLS)/cp3%/bin/python $(WHEEL_TOOLS)/%/has-build

wheel: $(addprefix wheel-build-,$(WHEELS)) $(addprefix wheel-check-,$(WHEELS))

# conda's g++ would write its own folder into each library's search path.
$(WHEEL_TOOLS)/compiler/ready:
	$(WHEEL_CREATE) $(@D) gxx_impl_linux-64=12 sysroot_linux-64=2.28 ccache patchelf python=3.12 pip
	sed -i 's/-rpath [^ }]*//' $(@D)/lib/gcc/*/*/specs
	$(WHEEL_BIN)/python $(WHEEL_PIP) install --root-user-action=ignore auditwheel abi3audit pyelftools
	@touch $@

# GLIBCXX_3.4.24, the latest that manylinux_2_28 may ask for.
$(WHEEL_TOOLS)/old-runtime/ready:
	$(WHEEL_CREATE) $(@D) --no-deps libstdcxx-ng=7.5 libgcc-ng=7.5
	@touch $@

# cp313 is python=3.13 python_abi=*=*_cp313, and likewise with a t for free threads.
$(WHEEL_TOOLS)/cp3%/bin/python:
	$(WHEEL_CREATE) $(WHEEL_TOOLS)/cp3$* python=3.$(*:t=) 'python_abi=*=*_cp3$*' pip

$(WHEEL_TOOLS)/%/has-build: pyproject.toml | $(WHEEL_TOOLS)/%/bin/python
	$(@D)/bin/python $(WHEEL_PIP) install --root-user-action=ignore --only-binary :all: --group build
	@touch $@

# Through ccache, only the first wheel compiles the runtime.
wheel-build-%: $(WHEEL_TOOLS)/%/has-build $(WHEEL_TOOLS)/compiler/ready $(WHEEL_TOOLS)/old-runtime/ready
	rm -rf $(WHEEL_TOOLS)/unaudited/$* $(WHEEL_FILE)
	env -u CFLAGS -u CXXFLAGS -u LDFLAGS PATH=$(<D)/bin:$$PATH USMEM_WHEEL_TOOLS=$(WHEEL_TOOLS) \
	  CCACHE_DIR=$(WHEEL_TOOLS)/ccache CCACHE_BASEDIR=$(WHEEL_TOOLS) CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  $(<D)/bin/python $(WHEEL_PIP) wheel --no-build-isolation --no-deps -w $(WHEEL_TOOLS)/unaudited/$* \
	  -Cbuild-dir=$(WHEEL_TOOLS)/build/$* $(if $(filter cp312,$*),-Cwheel.py-api=cp312) \
	  -Ccmake.define.CMAKE_TOOLCHAIN_FILE=$(CURDIR)/tools/wheels/manylinux.cmake .
	PATH=$(WHEEL_BIN):$$PATH auditwheel repair --plat $(WHEEL_PLATFORM) --only-plat -w dist \
	  $(WHEEL_TOOLS)/unaudited/$*/*.whl

wheel-check-cp312: $(WHEEL_TOOLS)/cp313/bin/python $(WHEEL_TOOLS)/cp314/bin/python
wheel-check-%: wheel-build-%
	$(if $(filter cp312,$*),$(WHEEL_BIN)/abi3audit --strict $(WHEEL_FILE))
	$(WHEEL_BIN)/python tools/wheels/check.py $(WHEEL_FILE) $(WHEEL_PYTHONS) \
	  --old-glibc $(WHEEL_TOOLS)/compiler/x86_64-conda-linux-gnu/sysroot/lib64 \
	  --old-runtime $(WHEEL_TOOLS)/old-runtime/lib $(if $(filter cp310,$*),--also-numpy $(OLDEST_NUMPY))
