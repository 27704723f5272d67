include(CMakePackageConfigHelpers)

# The tool.
install(TARGETS xla-dev)
set(generated ${PROJECT_BINARY_DIR}/app)
install(FILES ${generated}/xla-dev.man RENAME xla-dev.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/xla-dev.bash RENAME xla-dev
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh looks in the second below /usr, and other systems in the first.
foreach(folder site-functions vendor-completions)
  install(FILES ${generated}/xla-dev.zsh RENAME _xla-dev
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
endforeach()
set(manual ${CMAKE_INSTALL_DATADIR}/doc/xla-dev)
install(FILES README.md CHANGELOG.md DESTINATION ${manual})
install(FILES LICENSE RENAME copyright DESTINATION ${manual})
install(DIRECTORY deploy docs examples DESTINATION ${manual})
install(FILES reports/report.schema.json DESTINATION ${manual}/reports)

# The library: find_package(XlaDev) gives XlaDev::runtime.
set(layers base shape stream_executor hlo compiler runtime jit platforms)
foreach(layer IN LISTS layers)
  install(DIRECTORY lib/xla_dev/${layer} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/xla_dev
          FILES_MATCHING PATTERN "*.h")
endforeach()
list(APPEND layers host cuda)
list(TRANSFORM layers PREPEND xla_dev_)
set_target_properties(xla_dev_platforms PROPERTIES EXPORT_NAME runtime)
install(TARGETS ${layers} EXPORT XlaDev ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/xla-dev
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set(package_files ${CMAKE_INSTALL_LIBDIR}/cmake/XlaDev)
install(EXPORT XlaDev NAMESPACE XlaDev:: FILE XlaDevTargets.cmake DESTINATION ${package_files})
write_basic_package_version_file(XlaDevConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/XlaDevConfig.cmake ${PROJECT_BINARY_DIR}/XlaDevConfigVersion.cmake
        DESTINATION ${package_files})

if(EXISTS ${absl_DIR}/../../../conda-meta)
  file(REAL_PATH ${absl_DIR}/../../.. conda_environment)
endif()

# What the tool loads, for a machine that lacks it. Only the tarball has this component.
install(CODE "set(program \"$<TARGET_FILE:xla-dev>\")
              set(bin \"${CMAKE_INSTALL_BINDIR}\")
              set(manual \"${manual}\")
              set(environment \"${conda_environment}\")
              include(\"${PROJECT_SOURCE_DIR}/cmake/CopyLibraries.cmake\")"
        COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version AND NOT conda_environment)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_NAME xla-dev)
set(CPACK_PACKAGE_FILE_NAME xla-dev-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The xla-dev project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "benchmark and diagnose an accelerator")
set(CPACK_PACKAGE_DESCRIPTION
    "Measures a GPU or the CPU through an XLA-style device runtime, gates CI on\nbenchmarks, and checks new hardware. Includes the runtime as a C++ library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/PackageKinds.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libabsl-dev, libfmt-dev, libhwy-dev")
include(CPack)
