# Runs while installing. Copies the shared libraries that `programs` need, with their licences.

if(POLICY CMP0207)  # Paths are normalised before they are matched.
  cmake_policy(SET CMP0207 NEW)
endif()

# The C library stays the target's own. So does a distribution's C++ library, but conda's is newer
# than any target's.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|libc|libm|libdl|librt|libpthread)\\.so"
     POST_EXCLUDE_REGEXES "^(/usr)?/lib.*/(libstdc\\+\\+|libgcc_s)\\.so"
     DIRECTORIES ${environment}/lib CONFLICTING_DEPENDENCIES_PREFIX conflicts)
# Several paths can lead to one library, and the loader takes the first.
foreach(name IN LISTS conflicts_FILENAMES)
  list(GET conflicts_${name} 0 library)
  list(APPEND libraries ${library})
endforeach()
file(INSTALL ${libraries} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/xla-dev FOLLOW_SYMLINK_CHAIN)

# Leaves out the folders of the machine that built it.
foreach(program IN LISTS programs)
  cmake_path(GET program FILENAME name)
  set(installed $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${bin}/${name})
  if(EXISTS ${installed})
    file(RPATH_SET FILE ${installed} NEW_RPATH "$ORIGIN/../lib/xla-dev")
  endif()
endforeach()
set(worker $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/xla-dev/xla-dev-python-worker)
if(EXISTS ${worker})
  file(RPATH_SET FILE ${worker} NEW_RPATH "$ORIGIN")
endif()

if(environment)
  set(folder_of_libgcc gcc-libs)  # These two keep their licences in the environment.
  set(folder_of_libstdcxx libstdc++)
  foreach(package benchmark cli11 eigen fmt gtest libabseil libboost-headers libgcc libglib libhwy
                  libiconv libnuma libre2-11 libstdcxx libzlib nlohmann_json pcre2)
    file(GLOB records ${environment}/conda-meta/${package}-[0-9]*.json)
    set(kept ${environment}/share/licenses/${folder_of_${package}})
    foreach(record IN LISTS records)
      file(READ ${record} json)
      string(JSON unpacked ERROR_VARIABLE unknown GET "${json}" extracted_package_dir)
      if(EXISTS ${unpacked}/info/licenses)
        file(INSTALL ${unpacked}/info/licenses/ DESTINATION ${licences}/${package})
      elseif(DEFINED folder_of_${package} AND EXISTS ${kept})
        file(INSTALL ${kept}/ DESTINATION ${licences}/${package})
      else()
        message(WARNING "The licence of ${package} was not found; add it before passing this on.")
      endif()
    endforeach()
  endforeach()
else()
  foreach(package libabsl-dev libbenchmark-dev libboost-dev libcli11-dev libeigen3-dev libfmt-dev
                  libglib2.0-dev libgtest-dev libhwy-dev libnuma-dev libpcre2-8-0 libre2-dev
                  nlohmann-json3-dev zlib1g-dev)
    file(INSTALL /usr/share/doc/${package}/copyright DESTINATION ${licences}/${package} OPTIONAL)
  endforeach()
endif()
