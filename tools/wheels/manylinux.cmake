# Builds for glibc 2.28 and the libstdc++ of its time, with what tools/wheels.mk installs in
# $USMEM_WHEEL_TOOLS.
set(tools "$ENV{USMEM_WHEEL_TOOLS}")
set(CMAKE_C_COMPILER "${tools}/compiler/bin/x86_64-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${tools}/compiler/bin/x86_64-conda-linux-gnu-g++")
set(CMAKE_CXX_COMPILER_LAUNCHER "${tools}/compiler/bin/ccache")

# A process must have one C++ runtime: exceptions pass between usmem's libraries, its plug-ins and
# its users' code. So the wheel brings none, and links with an old libstdc++.so.6, for which any
# later one can stand in. Only the functions which that lacks come from the compiler's own archive,
# and they are hidden. std::terminate is one that comes along, so a handler from std::set_terminate
# may not run when usmem itself aborts.
set(old "${tools}/old-runtime/lib")
set(scripts "${tools}/linker-scripts")
file(CONFIGURE OUTPUT "${scripts}/libstdc++.so"
  CONTENT "INPUT(\"${old}/libstdc++.so.6\" -l:libstdc++.a)\n")
file(CONFIGURE OUTPUT "${scripts}/libgcc_s.so" CONTENT "GROUP(\"${old}/libgcc_s.so.1\" -lgcc)\n")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-L${scripts} -Wl,--exclude-libs,libstdc++.a:libgcc.a")
endforeach()
