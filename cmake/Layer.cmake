# xla_dev_layer(<name> SOURCES ... [PUBLIC ...] [PRIVATE ...])
# Makes the static library xla_dev_<name> from one folder.
function(xla_dev_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  set(target xla_dev_${name})
  add_library(${target} STATIC ${ARG_SOURCES})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib>
                                              $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  if(XLA_DEV_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()
