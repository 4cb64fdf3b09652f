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

add_library(cuda_shim STATIC cublas.cpp cusolver.cpp hopper.cpp libraries.cpp runtime.cpp threads.cpp warp.cpp
            ${kernels} ${host})
target_include_directories(cuda_shim BEFORE PUBLIC include)
target_link_libraries(cuda_shim PRIVATE Boost::context relspace_reference)
# Kernels read one type's memory as another's, which nvcc allows.
target_compile_options(cuda_shim PRIVATE -O1 -fno-strict-aliasing -Wno-unknown-pragmas)
# These check their own arguments, and take most of the time.
set_source_files_properties(cublas.cpp hopper.cpp threads.cpp warp.cpp PROPERTIES
                            COMPILE_OPTIONS "-O3;-fno-sanitize=all")

add_executable(shim_tests batches_test.cpp gpus_test.cpp images_test.cpp tuning_test.cpp)
target_link_libraries(shim_tests PRIVATE cuda_shim relspace_features test_support)
relspace_compile_quickly(shim_tests)
relspace_register_tests(shim_tests kernels)

# tests/cli/test_cuda.py runs the command with this in place of the CUDA module.
add_library(cuda_shim_module MODULE $<TARGET_OBJECTS:cuda_shim>)
target_link_libraries(cuda_shim_module PRIVATE Boost::context relspace_reference)

add_executable(shim_methods_test distances_test.cpp methods_test.cpp whole_jobs_test.cpp)
target_link_libraries(shim_methods_test PRIVATE cuda_shim relspace_workflow test_support)
relspace_compile_quickly(shim_methods_test)
relspace_register_tests(shim_methods_test methods)
