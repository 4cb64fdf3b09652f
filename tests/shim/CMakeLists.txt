# The CUDA back end's own sources, compiled as C++ against stand-ins for a GPU.
find_package(Boost CONFIG ${needed} COMPONENTS context)
if(NOT TARGET Boost::context)
  message(STATUS "The CUDA shim is not built: it needs Boost.Context")
  return()
endif()

relspace_sources(kernels ../../kernels/cuda/*.cu)
relspace_sources(host ../../kernels/cuda/*.cpp)
list(FILTER host EXCLUDE REGEX libraries)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
set_source_files_properties(../../kernels/cuda/operations.cu PROPERTIES
                            COMPILE_OPTIONS -ffp-contract=off)

cmake_path(GET relspace_nvcc PARENT_PATH nvcc_folder)
find_path(thrust_folder thrust/sort.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${nvcc_folder}/../include
          PATHS /usr/local/cuda/include PATH_SUFFIXES cccl)
if(NOT thrust_folder AND RELSPACE_PYRAMID_MATCH)
  if(RELSPACE_STRICT AND "$ENV{CI}" STREQUAL true)
    message(FATAL_ERROR "Thrust, which comes with nvcc, was not found, and CI must test with it")
  endif()
  message(STATUS "The shim's pyramid tests are skipped: they need the CUDA Toolkit's Thrust")
  list(FILTER kernels EXCLUDE REGEX pyramid)
  list(FILTER host EXCLUDE REGEX pyramid)
  set_source_files_properties(../../kernels/cuda/backend.cpp PROPERTIES
                              COMPILE_OPTIONS "-URELSPACE_PYRAMID_MATCH;-DRELSPACE_PYRAMID_MATCH=0")
endif()

add_library(cuda_shim STATIC cublas.cpp cusolver.cpp hopper.cpp libraries.cpp runtime.cpp threads.cpp warp.cpp
            ${kernels} ${host})
target_include_directories(cuda_shim BEFORE PUBLIC include)
target_link_libraries(cuda_shim PRIVATE Boost::context relspace_reference)
# Kernels read one type's memory as another's, which nvcc allows.
target_compile_options(cuda_shim PRIVATE -O1 -fno-strict-aliasing -Wno-unknown-pragmas)
if(thrust_folder)
  target_include_directories(cuda_shim SYSTEM PRIVATE ${thrust_folder})
  target_compile_definitions(cuda_shim PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
  set_source_files_properties(../../kernels/cuda/pyramid_bin.cu PROPERTIES
                              COMPILE_OPTIONS -fno-sanitize=null)
endif()
# These check their own arguments, and take most of the time.
set_source_files_properties(cublas.cpp hopper.cpp threads.cpp warp.cpp PROPERTIES
                            COMPILE_OPTIONS "-O3;-fno-sanitize=all")

add_executable(shim_tests batches_test.cpp gpus_test.cpp images_test.cpp tuning_test.cpp)
target_link_libraries(shim_tests PRIVATE cuda_shim relspace_features test_support)
relspace_compile_quickly(shim_tests)
relspace_register_tests(shim_tests kernels)

# tests/cli/test_cuda.py runs the command with this in place of the CUDA module.
if(thrust_folder)
  add_library(cuda_shim_module MODULE $<TARGET_OBJECTS:cuda_shim>)
  target_link_libraries(cuda_shim_module PRIVATE Boost::context relspace_reference)

  add_executable(shim_methods_test distances_test.cpp methods_test.cpp whole_jobs_test.cpp)
  target_link_libraries(shim_methods_test PRIVATE cuda_shim relspace_workflow test_support)
  relspace_compile_quickly(shim_methods_test)
  relspace_register_tests(shim_methods_test methods)
endif()
