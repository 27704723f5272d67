# CPack reads this once for each kind of package. A .deb depends on its libraries, and any other
# carries them.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_folder} XlaDev libraries /)
endif()
