# Runs while installing. Copies to `licences` the licence of each package that a library in `copied`
# came from, and of those that are compiled into the programs.

function(copy_licence package source)
  if(NOT EXISTS ${source})
    message(FATAL_ERROR "The licence of ${package} is not at ${source}")
  endif()
  file(INSTALL ${source} DESTINATION ${licences}/${package})
endfunction()

if(environment)
  set(compiled_in cli11 eigen flatbuffers gtest libabseil-static libboost-headers libgcc libhwy
      libstdcxx nlohmann_json)
  set(folder_of_libgcc gcc-libs)  # These two keep their licences in the environment.
  set(folder_of_libstdcxx libstdc++)
  file(GLOB records ${environment}/conda-meta/*.json)
  foreach(record IN LISTS records)
    file(READ ${record} json)
    string(REGEX REPLACE ".*/(.*)-[^-]*-[^-]*$" "\\1" package ${record})
    foreach(name IN LISTS copied)
      string(FIND "${json}" "\"lib/${name}\"" position)
      if(position GREATER -1)
        list(APPEND compiled_in ${package})
      endif()
    endforeach()
    if(DEFINED folder_of_${package} AND EXISTS ${environment}/share/licenses/${folder_of_${package}})
      copy_licence(${package} ${environment}/share/licenses/${folder_of_${package}}/)
    elseif(package IN_LIST compiled_in)
      string(JSON unpacked GET "${json}" extracted_package_dir)
      copy_licence(${package} ${unpacked}/info/licenses/)
    endif()
  endforeach()
elseif(EXISTS /etc/debian_version)
  list(TRANSFORM copied PREPEND "*/")
  # Boost's licence asks for no notice beside compiled code, and Debian's file of it takes 2 MB.
  set(headers CLI/CLI.hpp eigen3/Eigen/Core flatbuffers/flatbuffers.h gtest/gtest.h
      gloo/allreduce.h nlohmann/json.hpp)
  list(TRANSFORM headers PREPEND /usr/include/)
  # A library that was built by hand belongs to no package, and dpkg then lists the others.
  execute_process(COMMAND dpkg-query --search ${copied} ${headers} OUTPUT_VARIABLE owners ERROR_QUIET)
  string(REGEX MATCHALL "(^|\n)[a-z0-9.+-]+" packages "${owners}")
  list(TRANSFORM packages STRIP)
  foreach(package IN LISTS packages)
    file(INSTALL /usr/share/doc/${package}/copyright DESTINATION ${licences}/${package} OPTIONAL)
  endforeach()
endif()
