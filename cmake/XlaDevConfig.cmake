include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Iconv)
find_dependency(absl)
find_dependency(fmt)
find_dependency(hwy)

include(${CMAKE_CURRENT_LIST_DIR}/XlaDevTargets.cmake)
