# Makes the target xla_dev_nvidia_headers: cuda.h, nvrtc.h, cublas_v2.h and nvml.h.

find_path(XLA_DEV_NVRTC_HEADERS nvrtc.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_path(XLA_DEV_CUBLAS_HEADERS cublas_v2.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT XLA_DEV_NVRTC_HEADERS OR NOT XLA_DEV_CUBLAS_HEADERS)
  message(FATAL_ERROR "This CUDA Toolkit lacks nvrtc.h or cublas_v2.h. Install cuda-nvrtc-dev and "
                      "libcublas-dev, or configure with -DXLA_DEV_CUDA=OFF.")
endif()

# Many toolkits come without nvml.h, or with one that lacks the queries of recent GPUs.
set(XLA_DEV_NVML_HEADERS "" CACHE PATH "The folder of a recent nvml.h; by default found or fetched")
set(fetched ${PROJECT_BINARY_DIR}/nvml)
set(nvml_folder "")
foreach(folder IN LISTS XLA_DEV_NVML_HEADERS CUDAToolkit_INCLUDE_DIRS ITEMS ${fetched}/nvidia/cu13/include)
  if(NOT nvml_folder AND EXISTS ${folder}/nvml.h)
    file(STRINGS ${folder}/nvml.h recent REGEX "nvmlDeviceGetRepairStatus")
    if(recent)
      set(nvml_folder ${folder})
    endif()
  endif()
endforeach()

if(NOT nvml_folder)
  # NVIDIA's own package holds only the header. pip knows the machine's proxy and index.
  execute_process(
    COMMAND ${python_with_pip} -m pip install --quiet --no-deps --upgrade --target ${fetched}
            --requirement ${CMAKE_CURRENT_LIST_DIR}/nvml-requirements.txt
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE cause)
  if(failed)
    message(FATAL_ERROR "These files are missing: a recent nvml.h, which pip could not fetch. Give its "
                        "folder with -DXLA_DEV_NVML_HEADERS, or configure with -DXLA_DEV_CUDA=OFF.\n${cause}")
  endif()
  set(nvml_folder ${fetched}/nvidia/cu13/include)
endif()

add_library(xla_dev_nvidia_headers INTERFACE)
target_include_directories(xla_dev_nvidia_headers SYSTEM INTERFACE
  ${nvml_folder} ${CUDAToolkit_INCLUDE_DIRS} ${XLA_DEV_NVRTC_HEADERS} ${XLA_DEV_CUBLAS_HEADERS})
# Older drivers have only the queries that newer headers deprecate.
target_compile_options(xla_dev_nvidia_headers INTERFACE -Wno-deprecated-declarations)
