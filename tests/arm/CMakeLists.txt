# The kernels and their conformance suite alone, for scripts/test-arm.
cmake_minimum_required(VERSION 3.25)
cmake_path(SET top NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(CMAKE_BUILD_TYPE Release)
project(relspace_arm LANGUAGES C CXX)

set(RELSPACE_PYRAMID_MATCH ON)
set(RELSPACE_STRICT ON)
set(PROJECT_SOURCE_DIR ${top})
include(${top}/cmake/layers.cmake)

# Highway's and Eigen's headers serve every architecture; the host's other headers must stay out of sight.
file(CREATE_LINK /usr/include/hwy ${PROJECT_BINARY_DIR}/hwy SYMBOLIC)
set(gtest /usr/src/googletest/googletest)
include_directories(SYSTEM ${PROJECT_BINARY_DIR} /usr/include/eigen3 ${gtest} ${gtest}/include)

file(GLOB kernels CONFIGURE_DEPENDS ${top}/base/*.cpp
     ${top}/kernels/reference/*.cpp ${top}/kernels/problems/*.cpp ${top}/kernels/cpu/*.cpp)
list(REMOVE_ITEM kernels ${top}/base/parallel.cpp)
file(GLOB tests CONFIGURE_DEPENDS ${top}/tests/kernels/*_test.cpp
     ${top}/tests/kernels/cpu_backends.cpp ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc)
set_source_files_properties(${tests} PROPERTIES COMPILE_OPTIONS -O1)
add_executable(conformance_arm one_thread.cpp ${kernels} ${tests})
target_compile_definitions(conformance_arm PRIVATE ${highway_targets})
