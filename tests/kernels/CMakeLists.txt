# One conformance suite. Each executable adds the file that lists the back ends to try.
relspace_sources(sources *_test.cpp)
add_library(conformance OBJECT ${sources})
target_link_libraries(conformance PUBLIC relspace_reference relspace_base test_support)
target_compile_options(conformance PRIVATE -O1)

add_executable(conformance_cpu cpu_backends.cpp)
target_link_libraries(conformance_cpu PRIVATE conformance relspace_kernels)
relspace_register_tests(conformance_cpu kernels)

if(TARGET cuda_shim)
  add_executable(conformance_shim shim_backends.cpp)
  target_link_libraries(conformance_shim PRIVATE conformance cuda_shim)
  relspace_register_tests(conformance_shim kernels)
endif()

# For a machine with a GPU. It needs NVIDIA's driver and cuBLAS there, and no other package.
if(TARGET relspace_cuda_host)
  add_executable(conformance_cuda cuda_backends.cpp)
  target_link_libraries(conformance_cuda PRIVATE conformance relspace_cuda_host)
  target_link_options(conformance_cuda PRIVATE LINKER:--as-needed)
  set_target_properties(conformance_cuda PROPERTIES LINKER_LANGUAGE CXX)
  add_test(NAME conformance_cuda COMMAND conformance_cuda --gtest_brief=1)
  set_tests_properties(conformance_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  \\] 0 tests")
endif()
