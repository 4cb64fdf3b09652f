relspace_layer(features *.cpp)
target_link_libraries(relspace_features PUBLIC relspace_runtime)

if(RELSPACE_IMAGES)
  add_subdirectory(sift)
  add_subdirectory(module)
endif()
