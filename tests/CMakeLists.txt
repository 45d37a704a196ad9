# Test code runs once, so it is not worth the optimiser's time.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(crdsync_test_support STATIC ${support_sources})
target_include_directories(crdsync_test_support PUBLIC .)
target_link_libraries(crdsync_test_support PUBLIC crdsync_kube GTest::gmock GTest::gtest)
target_compile_definitions(crdsync_test_support PRIVATE
  CRDSYNC_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CRDSYNC_BINARY_DIR="${PROJECT_BINARY_DIR}"
  CRDSYNC_TOOLS_DIR="${CRDSYNC_TOOLS}")

# One program a folder. Those that need a control plane start their own.
function(crdsync_test_suite name)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE crdsync_test_support GTest::gmock_main ${ARGN})
  add_test(NAME ${name} COMMAND ${launcher} $<TARGET_FILE:${name}_test>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200)
endfunction()

# These drive the program itself.
function(crdsync_program_suite name)
  crdsync_test_suite(${name} ${ARGN})
  add_dependencies(${name}_test crdsync_cli)
endfunction()

add_library(crdsync_fuzz_targets STATIC fuzz/cel_target.cpp fuzz/targets.cpp)
target_include_directories(crdsync_fuzz_targets PUBLIC .)
target_link_libraries(crdsync_fuzz_targets PUBLIC crdsync_commands crdsync_report)
if(CRDSYNC_FUZZ)
  add_executable(fuzzer fuzz/entry.cpp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzzer OBJECT fuzz/entry.cpp) # Only so that it is compiled and linted.
endif()
target_link_libraries(fuzzer PRIVATE crdsync_fuzz_targets)

crdsync_test_suite(unit crdsync_agent crdsync_fuzz_targets)
crdsync_test_suite(kube)
crdsync_test_suite(source crdsync_source crdsync_libgit2)
# Again with the oldest libgit2 that can stand in for the one that was linked.
if(libgit2_version MATCHES "^1\\.9\\.")
  add_test(NAME source_with_old_libgit2 COMMAND source_test --gtest_filter=GitOverHttps.*)
  set_tests_properties(source_with_old_libgit2 PROPERTIES TIMEOUT 1200
    ENVIRONMENT "LD_LIBRARY_PATH=${CRDSYNC_TOOLS}/libgit2-1.9.0/lib;CRDSYNC_EXPECTED_LIBGIT2=1.9.0")
endif()
crdsync_test_suite(schema crdsync_safety)
crdsync_test_suite(cel crdsync_cel)
target_compile_definitions(cel_test PRIVATE CRDSYNC_TOOLS_DIR="${CRDSYNC_TOOLS}")

crdsync_program_suite(apply)
crdsync_program_suite(kubectl)
crdsync_program_suite(safety)
crdsync_program_suite(changes)
crdsync_program_suite(migrations crdsync_ssa)
crdsync_program_suite(set crdsync_sync)
crdsync_program_suite(backups)
crdsync_program_suite(guard crdsync_guard)
crdsync_program_suite(audit)
crdsync_program_suite(charts)
crdsync_program_suite(agent)
crdsync_program_suite(faults crdsync_manifest)

# Services and pods need addresses other than loopback's.
set(launcher "${PROJECT_SOURCE_DIR}/scripts/lib/isolated")
crdsync_program_suite(service)
unset(launcher)

if(CRDSYNC_INSTALL)
  crdsync_program_suite(ship crdsync crdsync_manifest)
  add_dependencies(ship_test crdsync_completion)
  target_compile_definitions(ship_test PRIVATE CRDSYNC_CMAKE="${CMAKE_COMMAND}"
    CRDSYNC_CPACK="${CMAKE_CPACK_COMMAND}" CRDSYNC_CXX_FLAGS="${CMAKE_CXX_FLAGS}" CRDSYNC_TOOLS_DIR="${CRDSYNC_TOOLS}")
endif()

# These know the program only by its command line.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
function(crdsync_black_box_test name)
  add_test(NAME ${name}
    COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/histories/${name}.py" $<TARGET_FILE:crdsync_cli>)
  set(environment "CRDSYNC_TOOLS=${CRDSYNC_TOOLS}" ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 ENVIRONMENT "${environment}")
endfunction()

crdsync_black_box_test(histories)
if(NOT "$ENV{CRDSYNC_CORPUS}" STREQUAL "")
  crdsync_black_box_test(upgrades "CRDSYNC_CORPUS=$ENV{CRDSYNC_CORPUS}")
endif()

add_test(NAME packaging
  COMMAND Python3::Interpreter -B -m unittest discover --start-directory "${CMAKE_CURRENT_SOURCE_DIR}/packaging")
set_tests_properties(packaging PROPERTIES TIMEOUT 1200
  ENVIRONMENT "CRDSYNC_TOOLS=${CRDSYNC_TOOLS};PROGRAM_UNDER_TEST=$<TARGET_FILE:crdsync_cli>")
