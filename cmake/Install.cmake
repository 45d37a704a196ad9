# What `cmake --install` and `cpack` ship. The tree may be moved: it finds its own parts through $ORIGIN.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(crdsync_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS crdsync_cli COMPONENT Runtime)
install(TARGETS crdsync EXPORT crdsync LIBRARY COMPONENT Runtime NAMELINK_COMPONENT Development)
install(FILES LICENSE TYPE DOC COMPONENT Runtime)

# A libgit2 from scripts/setup goes along, in a folder where no other program finds it.
set(downloaded "${CRDSYNC_TOOLS}/libgit2")
cmake_path(IS_PREFIX downloaded "${LIBGIT2_LIBRARY}" NORMALIZE bundle_libgit2)
if(bundle_libgit2)
  set_target_properties(crdsync PROPERTIES INSTALL_RPATH "$ORIGIN/crdsync")
  # Their own RPATH is $ORIGIN already.
  file(GLOB bundled "${downloaded}/lib/libgit2.so.*" "${downloaded}/lib/libssh2.so.*"
       "${downloaded}/lib/libpcre2-8.so.*")
  install(FILES ${bundled} DESTINATION "${CMAKE_INSTALL_LIBDIR}/crdsync" COMPONENT Runtime)
  foreach(licence libgit2/COPYING libssh2/COPYING pcre2/LICENCE.md)
    cmake_path(GET licence PARENT_PATH package)
    install(FILES "${downloaded}/share/doc/${licence}" DESTINATION "${CMAKE_INSTALL_DOCDIR}/${package}"
            COMPONENT Runtime)
  endforeach()
else()
  set_target_properties(crdsync PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

set(completion "${PROJECT_BINARY_DIR}/completion")
add_custom_command(
  OUTPUT "${completion}/crdsync" "${completion}/_crdsync"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${completion}"
  COMMAND crdsync_cli completion bash > "${completion}/crdsync"
  COMMAND crdsync_cli completion zsh > "${completion}/_crdsync"
  DEPENDS crdsync_cli
  VERBATIM)
add_custom_target(crdsync_completion ALL DEPENDS "${completion}/crdsync" "${completion}/_crdsync")
install(FILES "${completion}/crdsync" DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions"
        COMPONENT Runtime)
install(FILES "${completion}/_crdsync" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions"
        COMPONENT Runtime)

# The library has no public dependency, so its exported target is the whole package file.
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/crdsync")
install(DIRECTORY include/crdsync TYPE INCLUDE COMPONENT Development)
install(EXPORT crdsync NAMESPACE crdsync:: FILE crdsyncConfig.cmake DESTINATION "${package_dir}"
        COMPONENT Development)
# Source that was written for an earlier 0.x still compiles. The soname keeps the binaries apart.
write_basic_package_version_file(crdsyncConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/crdsyncConfigVersion.cmake" DESTINATION "${package_dir}"
        COMPONENT Development)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "crdsync-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
