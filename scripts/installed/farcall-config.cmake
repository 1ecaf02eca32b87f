# find_package(farcall) gives the target farcall::farcall. The installed tree may be moved.
get_filename_component(_farcall_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET farcall::farcall)
  add_library(farcall::farcall SHARED IMPORTED)
  set_target_properties(farcall::farcall PROPERTIES
    IMPORTED_LOCATION "${_farcall_prefix}/lib/libfarcall.so.0"
    IMPORTED_SONAME libfarcall.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_farcall_prefix}/include")
endif()
unset(_farcall_prefix)
