# Enables the CUDA language where it is wanted and nvcc is found.

find_program(relspace_nvcc nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH PATHS /usr/local/cuda
             PATH_SUFFIXES bin)
if(NOT RELSPACE_CUDA)
  return()
endif()
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  if(NOT relspace_nvcc)
    if(RELSPACE_STRICT AND "$ENV{CI}" STREQUAL true)
      message(FATAL_ERROR "nvcc was not found, and CI must build the CUDA module")
    endif()
    message(STATUS "The CUDA module is not built: nvcc was not found")
    return()
  endif()
  set(CMAKE_CUDA_COMPILER ${relspace_nvcc})
endif()

# Code for 8.0 also runs on 8.6 and 8.9. The driver compiles the PTX of 9.0 for newer GPUs.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(STATUS "The CUDA module is not built: it needs nvcc 12 or later, for C++20")
  return()
endif()
# CMake 3.25.1 does not know these yet.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
find_package(CUDAToolkit REQUIRED)
set(relspace_with_cuda ON)
