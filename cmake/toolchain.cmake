# -O2 and not -O3, to keep a clean build short.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_SANITIZE "-Og -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")

# The command and the shared library are made of the same objects. With hidden symbols, that costs the command nothing.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Fused multiply-add would make results depend on the processor.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
if(TAILRACE_WERROR)
  add_compile_options(-Werror)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC collects its garbage less often. That saves 5% of its time, and a job needs up to 1.6 GB instead of 1.2.
  add_compile_options(--param=ggc-min-heapsize=786432)
endif()

if(TAILRACE_SANITIZERS)
  add_compile_options(-fsanitize=${TAILRACE_SANITIZERS} -fno-sanitize-recover=all)
  # The checks' tables have millions of pointers, and relocating them would be much of the time of a short test.
  add_link_options(-fsanitize=${TAILRACE_SANITIZERS} $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, a second checkout finds the objects of the first.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_IGNOREOPTIONS=--param=ggc-min-heapsize=* ${CCACHE})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold HAVE_MOLD)
if(HAVE_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(LINKER:--as-needed)
