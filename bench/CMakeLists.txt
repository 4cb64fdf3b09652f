# The suite is Python, so that every contender runs in one process on the same arrays.
add_library(relspace_bench MODULE suite/calls.cpp suite/peaks.cpp)
target_link_libraries(relspace_bench PRIVATE relspace)
add_dependencies(relspace_bench relspace_command)
if(TARGET relspace_cuda)
  add_dependencies(relspace_bench relspace_cuda)
endif()
