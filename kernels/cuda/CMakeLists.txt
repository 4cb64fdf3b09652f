# The CUDA module. The tests also compile these sources for a CPU: see tests/shim.
relspace_sources(kernel_sources *.cu)
relspace_sources(host_sources *.cpp)

list(REMOVE_ITEM kernel_sources search_hopper.cu)
add_library(relspace_cuda_kernels OBJECT ${kernel_sources})
set_source_files_properties(operations.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
# Whatever the other targets are: only sm_90a has these instructions, and `native` would miss it.
add_library(relspace_cuda_hopper OBJECT search_hopper.cu)
set_target_properties(relspace_cuda_hopper PROPERTIES CUDA_ARCHITECTURES OFF)
target_compile_options(relspace_cuda_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)

# Another nvcc than CI's may allot registers otherwise, which must not stop a build.
if(RELSPACE_STRICT AND CMAKE_CUDA_COMPILER_VERSION MATCHES "^13\\.0")
  set(spill_warnings -Xptxas=-warn-spills,-warn-lmem-usage)
  set(warnings_as_errors --Werror=all-warnings)
endif()

add_library(relspace_cuda_host OBJECT ${host_sources})
foreach(kernels relspace_cuda_kernels relspace_cuda_hopper)
  # clang-tidy reads the .cu files as the tests compile them.
  set_target_properties(${kernels} PROPERTIES EXPORT_COMPILE_COMMANDS OFF
                        CUDA_STANDARD 20 CUDA_EXTENSIONS OFF CUDA_VISIBILITY_PRESET hidden)
  target_compile_options(${kernels} PRIVATE --extended-lambda --expt-relaxed-constexpr
                         ${spill_warnings}
                         --diag-suppress=554)  # It overlooks the constraint on MatrixView's conversion.
  target_compile_options(${kernels} PRIVATE ${warnings_as_errors})
  target_sources(relspace_cuda_host INTERFACE $<TARGET_OBJECTS:${kernels}>)
endforeach()
target_link_libraries(relspace_cuda_host PUBLIC CUDA::cudart_static)
# cuBLAS and cuSOLVER are looked for in the toolkit, after LD_LIBRARY_PATH.
target_link_options(relspace_cuda_host INTERFACE LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR})

add_library(relspace_cuda MODULE)
target_link_libraries(relspace_cuda PRIVATE relspace_cuda_host)
target_link_options(relspace_cuda PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(relspace_cuda PROPERTIES OUTPUT_NAME relspace-cuda LINKER_LANGUAGE CXX)
install(TARGETS relspace_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

# Like conformance_cuda, it runs on a machine that has only NVIDIA's driver and cuBLAS.
if(BUILD_TESTING)
  add_executable(gpu_bench ${PROJECT_SOURCE_DIR}/bench/gpu.cpp)
  target_link_libraries(gpu_bench PRIVATE relspace_cuda_host relspace_reference relspace_base)
  target_link_options(gpu_bench PRIVATE LINKER:--as-needed)
  set_target_properties(gpu_bench PROPERTIES LINKER_LANGUAGE CXX)
endif()
