# One static library a folder. A folder may use only what it links here.
function(crdsync_module name)
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  if(NOT sources)
    return()
  endif()
  add_library(crdsync_${name} STATIC ${sources})
  target_link_libraries(crdsync_${name} ${ARGN})
endfunction()

crdsync_module(core PUBLIC nlohmann_json::nlohmann_json fmt::fmt Threads::Threads
               PRIVATE spdlog::spdlog OpenSSL::Crypto ZLIB::ZLIB)
target_include_directories(crdsync_core PUBLIC . ../include)
target_compile_definitions(crdsync_core PUBLIC CRDSYNC_VERSION="${PROJECT_VERSION}" JSON_USE_IMPLICIT_CONVERSIONS=0)

crdsync_module(manifest PUBLIC crdsync_core PRIVATE PkgConfig::libyaml)
crdsync_module(source PUBLIC crdsync_core PRIVATE crdsync_libgit2)
crdsync_module(schema PUBLIC crdsync_core PRIVATE PkgConfig::re2)
crdsync_module(kube PUBLIC crdsync_core
               PRIVATE crdsync_manifest ${CPPREST_LIBRARY} OpenSSL::SSL PkgConfig::re2)
set_source_files_properties(kube/http_transport.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
