# Runs while installing. Copies the shared libraries that `programs` need, with their licences.

cmake_policy(PUSH)
cmake_policy(VERSION 3.22)
if(POLICY CMP0207)  # Paths are normalised before they are matched.
  cmake_policy(SET CMP0207 NEW)
endif()

# The C library stays the target's own. So does a distribution's C++ library, but conda's is newer
# than any target's.
set(of_the_target "ld-linux.*|libc|libm|libdl|librt|libpthread")
if(has_own_libstdcxx OR NOT environment)
  string(APPEND of_the_target "|libstdc\\+\\+|libgcc_s")
endif()
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(${of_the_target})\\.so"
     DIRECTORIES ${environment}/lib CONFLICTING_DEPENDENCIES_PREFIX conflicts)
# Several paths can lead to one library, and the loader takes the first.
foreach(name IN LISTS conflicts_FILENAMES)
  list(GET conflicts_${name} 0 library)
  list(APPEND libraries ${library})
endforeach()

# Each is copied under the name that the loader asks for, since a wheel cannot hold links.
set(private ${CMAKE_INSTALL_PREFIX}/libexec/xla-dev)
set(copied "")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} library)
  file(INSTALL ${library} DESTINATION ${private} RENAME ${name})
  cmake_path(GET library FILENAME name)
  list(APPEND copied ${name})
endforeach()

# Leaves out the folders of the machine that built it.
foreach(program IN LISTS programs)
  cmake_path(GET program FILENAME name)
  set(installed $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${bin}/${name})
  if(EXISTS ${installed})
    file(RPATH_SET FILE ${installed} NEW_RPATH "$ORIGIN/../libexec/xla-dev")
  endif()
endforeach()
set(worker $ENV{DESTDIR}${private}/xla-dev-python-worker)
if(EXISTS ${worker})
  file(RPATH_SET FILE ${worker} NEW_RPATH "$ORIGIN")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/CopyLicences.cmake)
cmake_policy(POP)
