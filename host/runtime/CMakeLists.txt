pkg_check_modules(xxhash REQUIRED libxxhash)  # Its header alone is used.

relspace_layer(runtime *.cpp)
target_link_libraries(relspace_runtime PUBLIC relspace_kernels PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(relspace_runtime SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
target_compile_definitions(relspace_runtime PUBLIC RELSPACE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(devices.cpp PROPERTIES
                            COMPILE_DEFINITIONS RELSPACE_CUDA_ADVICE="${relspace_cuda_advice}")
