# Part of the image module, and a library of its own so that tests can run each CPU path.
relspace_sources(sources *.cpp)
add_library(relspace_sift STATIC ${sources})
target_link_libraries(relspace_sift PUBLIC relspace_kernels)
target_include_directories(relspace_sift SYSTEM PRIVATE ${highway_INCLUDE_DIRS})
string(REPLACE "HWY_SSSE3|" "" sift_targets "${highway_targets}")  # See dispatch.hpp.
target_compile_definitions(relspace_sift PRIVATE ${sift_targets})
