# Fetches XLA's CPU plug-in, and sets XLA_DEV_HAS_PJRT if that gave the header of the PJRT C API.
# Neither file is installed. The tool in a build folder finds the plug-in through the link `plugins`.

set(XLA_DEV_PLUGINS ${PROJECT_BINARY_DIR}/plugins CACHE PATH "Where xla-cpu-pjrt is, or is fetched to")
set(cpu_plugin ${XLA_DEV_PLUGINS}/xla_plugins/xla_cpu_pjrt)

set(cause "XLA_DEV_PJRT is off")
if(XLA_DEV_PJRT AND NOT EXISTS ${cpu_plugin}/include/pjrt_c_api.h)
  execute_process(
    COMMAND ${python_with_pip} -m pip install --quiet --no-deps --upgrade --retries 1 --require-hashes
            --target ${XLA_DEV_PLUGINS} --requirement ${CMAKE_CURRENT_LIST_DIR}/pjrt-requirements.txt
    OUTPUT_QUIET ERROR_QUIET)
  set(cause "pip could not fetch cmake/pjrt-requirements.txt")
endif()

if(XLA_DEV_PJRT AND EXISTS ${cpu_plugin}/include/pjrt_c_api.h)
  set(XLA_DEV_HAS_PJRT ON)
  add_library(xla_dev_pjrt_header INTERFACE)
  target_include_directories(xla_dev_pjrt_header SYSTEM INTERFACE ${cpu_plugin}/include)
  set(XLA_DEV_CPU_PLUGIN ${cpu_plugin}/xla_cpu_pjrt.so)
  if(NOT EXISTS ${PROJECT_BINARY_DIR}/plugins)
    file(CREATE_LINK ${XLA_DEV_PLUGINS} ${PROJECT_BINARY_DIR}/plugins SYMBOLIC)
  endif()
else()
  leave_out(PJRT "this build cannot load PJRT plug-ins, because ${cause}")
endif()
