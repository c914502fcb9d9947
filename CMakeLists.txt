cmake_minimum_required(VERSION 3.22)
project(tailrace VERSION 0.1.0 LANGUAGES CXX)

option(TAILRACE_WERROR "Treat warnings as errors" OFF)
option(TAILRACE_TESTS "Define the unit tests (target tailrace_tests)" ON)
option(TAILRACE_BATCHES "Compile several files at once: faster from clean, slower after an edit" OFF)
option(TAILRACE_FUZZER "Build the fuzzer, with clang, and nothing else" OFF)
set(TAILRACE_SANITIZERS "" CACHE STRING "Argument of -fsanitize")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/batches.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
list(REMOVE_ITEM library_sources ${cli_sources})
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cc)
if(TAILRACE_FUZZER)
  include(cmake/fuzzer.cmake)
  return()
endif()
if(TAILRACE_BATCHES)
  tailrace_batch_sources(library_sources)
endif()

# The server gives out its own description.
file(READ docs/openapi.json openapi_document)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS docs/openapi.json)
configure_file(cmake/openapi.cc.in openapi.cc @ONLY)

add_library(tailrace_core STATIC ${library_sources} ${CMAKE_BINARY_DIR}/openapi.cc)
target_include_directories(tailrace_core PUBLIC src)
target_link_libraries(tailrace_core PUBLIC tailrace_dependencies)

add_executable(tailrace ${cli_sources})
target_compile_definitions(tailrace PRIVATE TAILRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tailrace PRIVATE tailrace_allocator tailrace_core CLI11::CLI11 tailrace_editor)
install(TARGETS tailrace)

if(TAILRACE_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/unit/*.cc)
  add_executable(tailrace_tests EXCLUDE_FROM_ALL ${test_sources} ${fuzz_sources})
  set_source_files_properties(tests/unit/fuzz_seeds_test.cc PROPERTIES
    COMPILE_DEFINITIONS TAILRACE_FUZZ_SEEDS="${CMAKE_SOURCE_DIR}/tests/fuzz/seeds")
  target_link_libraries(tailrace_tests PRIVATE tailrace_core GTest::gtest_main)
endif()
