cmake_minimum_required(VERSION 3.25)
project(relspace VERSION 0.3.0 LANGUAGES C CXX
        DESCRIPTION "Images as sets of local descriptors: exact set distances and classifiers")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(BUILD_TESTING "Build the tests, where their packages are installed" ON)
option(RELSPACE_CUDA "Build the CUDA module, where a working nvcc is found" ON)
set(RELSPACE_GPUS all CACHE STRING "GPUs to build for: all, local, or compute capabilities")
option(RELSPACE_AVX512 "Build the code for AVX-512, which runs only on a CPU that has it" ON)
option(RELSPACE_IMAGES "Build the image module, where OpenCV and libvips are found" ON)
option(RELSPACE_PYRAMID_MATCH "Build the pyramid match kernel and the contextual method" ON)
option(RELSPACE_PYTHON "Build the Python module; pip install does so by itself" OFF)
option(RELSPACE_BENCHMARKS "Build the benchmarks" OFF)
option(RELSPACE_STRICT "Fail on a warning of CI's compilers, and on a missing package of the tests" OFF)
set(RELSPACE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")

include(GNUInstallDirs)
include(cmake/system.cmake)
include(cmake/layers.cmake)
include(cmake/cuda.cmake)
# Libraries are not looked for beside the programs on the PATH. An active conda environment would
# offer its own, which are built for a newer libstdc++ than the system's compiler links.
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)

add_custom_target(check_layers ALL COMMENT "Checking the layers" COMMAND ${CMAKE_COMMAND}
                  -DROOT=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake)

add_subdirectory(base)
add_subdirectory(kernels)
add_subdirectory(host)
if(RELSPACE_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/package.cmake)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RELSPACE_SANITIZE MATCHES fuzzer)
  add_subdirectory(tests/fuzz)
endif()
if(RELSPACE_BENCHMARKS)
  add_subdirectory(bench)
endif()
