cmake_minimum_required(VERSION 3.22)
project(crdsync VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "GitOps reconciler for Kubernetes CustomResourceDefinitions")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Most of a file's compile time goes to the JSON and test headers, so a folder compiles in a few pieces.
option(CRDSYNC_UNITY_BUILD "Compile several files at a time" ON)
set(CMAKE_UNITY_BUILD ${CRDSYNC_UNITY_BUILD})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

# Designated initializers leave out the members whose default is right.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # GCC 12 reports it inside std::string.
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # It takes a reference into a document for one into the temporary key that found it.
  add_compile_options(-Wno-dangling-reference)
else()
  add_compile_options(-Wno-deprecated-declarations) # Clang reports it inside libstdc++ 12's stable_sort.
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_compile_options(-Werror)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
add_subdirectory(src)

option(CRDSYNC_INSTALL "Install the program, the library and its CMake package" ${PROJECT_IS_TOP_LEVEL})
if(CRDSYNC_INSTALL)
  include(cmake/Install.cmake)
elseif(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(crdsync_cli PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples/controller)
  find_package(GTest QUIET)
endif()
include(CMakeDependentOption)
cmake_dependent_option(CRDSYNC_BUILD_TESTS "Build the tests" ON "PROJECT_IS_TOP_LEVEL;GTest_FOUND" OFF)
if(CRDSYNC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
