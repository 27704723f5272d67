xla_dev_unit(python_worker -Og SOURCES python_worker.cc)
xla_dev_other_sources(others python_worker)
xla_dev_unit(app -Og
  SOURCES ${others}
  LINK CLI11::CLI11 PkgConfig::glib-2.0 PkgConfig::re2)

# The linker keeps the first copy of each inline function, so the most optimised units come first.
xla_dev_objects(objects core vectorised cuda timed collectives readers hlo system stress pjrt jax reports
                scenarios formats)

# The workers once more, as a library that the user's Python loads. It exports one function, so that
# none of its names can meet jaxlib's.
add_library(xla-dev-python-worker MODULE ${objects} $<TARGET_OBJECTS:xla_dev_python_worker>)
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: XlaDevServe; local: *; };")
target_link_libraries(xla-dev-python-worker PRIVATE xla_dev_tool)
# A worker calls little of these two units, and this lets the linker drop the rest.
target_compile_options(xla_dev_reports PRIVATE -ffunction-sections)
target_compile_options(xla_dev_scenarios PRIVATE -ffunction-sections)
target_link_options(xla-dev-python-worker PRIVATE LINKER:--gc-sections
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_target_properties(xla-dev-python-worker PROPERTIES
  PREFIX "" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
xla_dev_carries_libraries(xla-dev-python-worker "$ORIGIN")

add_executable(xla-dev ${objects} $<TARGET_OBJECTS:xla_dev_app>)
add_dependencies(xla-dev xla-dev-python-worker)
target_link_libraries(xla-dev PRIVATE xla_dev_tool CLI11::CLI11)
set_target_properties(xla-dev PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
xla_dev_carries_libraries(xla-dev "$ORIGIN/../libexec/xla-dev")
foreach(kind man bash zsh)
  add_custom_command(TARGET xla-dev POST_BUILD COMMAND xla-dev generate ${kind} > xla-dev.${kind})
endforeach()
