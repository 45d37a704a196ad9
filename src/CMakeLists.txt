# One static library a folder. A folder may include only the folders that it links here, directly or through
# others, and those must stand above it. scripts/lint checks that.
function(crdsync_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${name}/*.cpp")
  add_library(crdsync_${name} STATIC ${sources})
  target_link_libraries(crdsync_${name} ${ARGN})
endfunction()

crdsync_module(core PUBLIC nlohmann_json::nlohmann_json fmt::fmt Threads::Threads
               PRIVATE spdlog::spdlog OpenSSL::Crypto ZLIB::ZLIB)
target_include_directories(crdsync_core PUBLIC . ../include)
target_compile_definitions(crdsync_core PUBLIC CRDSYNC_VERSION="${PROJECT_VERSION}" JSON_USE_IMPLICIT_CONVERSIONS=0)

crdsync_module(cel PUBLIC crdsync_core PRIVATE PkgConfig::re2)
crdsync_module(schema PUBLIC crdsync_cel PRIVATE PkgConfig::re2)
crdsync_module(manifest PUBLIC crdsync_schema PRIVATE PkgConfig::libyaml)
crdsync_module(source PUBLIC crdsync_manifest PRIVATE crdsync_libgit2 OpenSSL::SSL PkgConfig::re2)
crdsync_module(kube PUBLIC crdsync_schema PRIVATE crdsync_manifest ${CPPREST_LIBRARY} OpenSSL::SSL PkgConfig::re2)
# cpprestsdk's headers cast streams of char to streams of unsigned char.
set_source_files_properties(kube/http_transport.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-sanitize=vptr)
crdsync_module(ssa PUBLIC crdsync_core)
crdsync_module(set PUBLIC crdsync_kube crdsync_manifest crdsync_ssa PRIVATE PkgConfig::re2)
crdsync_module(safety PUBLIC crdsync_set PRIVATE PkgConfig::re2)
crdsync_module(backup PUBLIC crdsync_safety)
crdsync_module(upgrade PUBLIC crdsync_backup)
crdsync_module(prune PUBLIC crdsync_set)
crdsync_module(sync PUBLIC crdsync_prune crdsync_source crdsync_upgrade)
crdsync_module(audit PUBLIC crdsync_safety)
crdsync_module(commands PUBLIC crdsync_audit crdsync_sync)
crdsync_module(report PUBLIC crdsync_core PRIVATE crdsync_manifest PkgConfig::yaml_cpp)
target_include_directories(crdsync_report SYSTEM PRIVATE "${DTL_INCLUDE_DIR}")
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # dtl 1.20 has an invalid template, which we don't use.
  target_compile_options(crdsync_report PRIVATE -fdelayed-template-parsing -Wno-unknown-warning-option
                         -Wno-delayed-template-parsing-in-cxx20)
endif()
crdsync_module(http PUBLIC crdsync_core PRIVATE Boost::headers OpenSSL::SSL PkgConfig::re2)
crdsync_module(agent PUBLIC crdsync_http crdsync_sync PRIVATE ${PROMETHEUS_LIBRARY} PkgConfig::re2)
crdsync_module(guard PUBLIC crdsync_http crdsync_sync PRIVATE ${PROMETHEUS_LIBRARY} OpenSSL::Crypto PkgConfig::re2)

# Shared, so that a program that links it needs none of the above.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_library(crdsync SHARED ${api_sources})
add_library(crdsync::crdsync ALIAS crdsync)
target_link_libraries(crdsync PRIVATE crdsync_agent crdsync_commands crdsync_guard crdsync_report)
target_include_directories(crdsync PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(crdsync PUBLIC cxx_std_20)
set_target_properties(crdsync PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The program sees the public API alone.
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(crdsync_cli ${cli_sources})
target_include_directories(crdsync_cli PRIVATE .)
target_link_options(crdsync_cli PRIVATE LINKER:--export-dynamic-symbol=SSL_CTX_set_default_verify_paths)
target_link_libraries(crdsync_cli PRIVATE crdsync CLI11::CLI11 fmt::fmt Threads::Threads)
set_target_properties(crdsync_cli PROPERTIES OUTPUT_NAME crdsync RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
