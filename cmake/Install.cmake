# One folder on every system, so that the tool finds its libraries wherever it is moved.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Libraries")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The library: find_package(XlaDev) gives XlaDev::runtime.
install(TARGETS xla_dev_runtime EXPORT XlaDev INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set(installed_headers "")
set(pending xla_dev/xla_dev.h)
while(pending)  # The public headers, and all that they include.
  list(POP_FRONT pending header)
  if(NOT header IN_LIST installed_headers)
    list(APPEND installed_headers ${header})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES lib/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder})
    file(STRINGS lib/${header} included REGEX "^#include \"")
    list(TRANSFORM included REPLACE ".*\"(.*)\".*" "\\1")
    list(APPEND pending ${included})
  endif()
endwhile()
set(package_files ${CMAKE_INSTALL_LIBDIR}/cmake/XlaDev)
install(EXPORT XlaDev NAMESPACE XlaDev:: FILE XlaDevTargets.cmake DESTINATION ${package_files})
write_basic_package_version_file(XlaDevConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/XlaDevConfig.cmake ${PROJECT_BINARY_DIR}/XlaDevConfigVersion.cmake
        DESTINATION ${package_files})

if(NOT XLA_DEV_TOOL)
  return()
endif()

# The tool. A wheel has this component, and `libraries`.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME tool)
install(TARGETS xla-dev)
install(TARGETS xla-dev-python-worker DESTINATION libexec/xla-dev)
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
install(DIRECTORY deploy docs examples DESTINATION ${manual} USE_SOURCE_PERMISSIONS)
install(FILES reports/report.schema.json DESTINATION ${manual}/reports)

if(EXISTS ${absl_DIR}/../../../conda-meta)
  file(REAL_PATH ${absl_DIR}/../../.. conda_environment)
endif()

# install_libraries(<component> <folder for licences> <program>...)
# Installs what the programs load, for a machine that lacks it.
function(install_libraries component licences)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE programs)
  install(CODE "set(programs \"${programs}\")
                set(bin \"${CMAKE_INSTALL_BINDIR}\")
                set(licences \"\${CMAKE_INSTALL_PREFIX}/${licences}\")
                set(environment \"${conda_environment}\")
                set(has_own_libstdcxx ${XLA_DEV_MANYLINUX})
                include(\"${PROJECT_SOURCE_DIR}/cmake/CopyLibraries.cmake\")"
          COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()

install_libraries(libraries ${manual}/licenses xla-dev)  # For the tarball and the wheel.

if(XLA_DEV_TESTS)  # For scripts/bundle.
  set(bundled COMPONENT bundle EXCLUDE_FROM_ALL)
  install(TARGETS xla-dev xla-dev-conformance RUNTIME ${bundled})
  install(TARGETS xla-dev-python-worker DESTINATION libexec/xla-dev ${bundled})
  install(DIRECTORY deploy DESTINATION . USE_SOURCE_PERMISSIONS ${bundled})
  install(PROGRAMS scripts/validate-gpu scripts/try-libraries scripts/try-sanitizer scripts/peer_copies.py
          scripts/try_profile.py
          DESTINATION scripts ${bundled})
  install(DIRECTORY scripts/capture DESTINATION scripts USE_SOURCE_PERMISSIONS ${bundled})
  install(DIRECTORY tests/data DESTINATION . ${bundled})
  install(FILES LICENSE RENAME xla-dev DESTINATION licenses ${bundled})
  install_libraries(bundle licenses xla-dev xla-dev-conformance)
endif()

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
