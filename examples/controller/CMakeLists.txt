cmake_minimum_required(VERSION 3.22)
project(widget_controller LANGUAGES CXX)

# The target exists already when this folder is built as part of crdsync.
if(NOT TARGET crdsync::crdsync)
  find_package(crdsync 0.1 REQUIRED)
endif()

# Compiles each file of crds/ into the program. Editing or adding one rebuilds it.
file(GLOB crd_files CONFIGURE_DEPENDS crds/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${crd_files})
set(EMBEDDED_FILES "")
foreach(path IN LISTS crd_files)
  cmake_path(GET path FILENAME name)
  file(READ "${path}" content)
  string(APPEND EMBEDDED_FILES "      {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
configure_file(embedded_crds.h.in embedded_crds.h @ONLY)

add_executable(widget-controller main.cpp)
target_include_directories(widget-controller PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(widget-controller PRIVATE crdsync::crdsync)
