find_package(TBB REQUIRED)

relspace_layer(base *.cpp)
target_link_libraries(relspace_base PRIVATE TBB::tbb)
