# Debian ships OpenCV's CMake and pkg-config files only with the whole of it, a far larger install.
find_path(opencv_headers opencv2/imgproc.hpp PATH_SUFFIXES opencv4)
find_library(opencv_core opencv_core)
find_library(opencv_imgproc opencv_imgproc)
pkg_check_modules(vips QUIET IMPORTED_TARGET vips>=8.12 libtiff-4>=4.5 libjpeg libwebpdemux)
if(NOT (opencv_headers AND opencv_core AND opencv_imgproc AND vips_FOUND))
  if(RELSPACE_STRICT)
    message(FATAL_ERROR "The image module needs OpenCV and libvips: run scripts/setup")
  endif()
  message(STATUS "The image module is not built: scripts/setup installs OpenCV and libvips")
  return()
endif()

relspace_sources(sources *.cpp)
add_library(relspace_images MODULE ${sources})
set_target_properties(relspace_images PROPERTIES OUTPUT_NAME relspace-images)
target_include_directories(relspace_images SYSTEM PRIVATE ${opencv_headers})
# From 8.16 on, libvips would define macros such as Rect, which break OpenCV's names.
target_compile_definitions(relspace_images PRIVATE VIPS_DISABLE_COMPAT)
target_link_libraries(relspace_images PRIVATE relspace_sift ${opencv_core} ${opencv_imgproc}
                                              PkgConfig::vips)
install(TARGETS relspace_images LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
