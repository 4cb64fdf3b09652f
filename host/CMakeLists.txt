add_subdirectory(runtime)
add_subdirectory(learn)
add_subdirectory(io)
add_subdirectory(features)

relspace_layer(distances distances/*.cpp)
target_link_libraries(relspace_distances PUBLIC relspace_learn relspace_io relspace_features)

relspace_layer(data data/*.cpp)
target_link_libraries(relspace_data PUBLIC relspace_distances)

relspace_layer(methods methods/*.cpp methods/*/*.cpp)
target_link_libraries(relspace_methods PUBLIC relspace_data)

relspace_layer(workflow workflow/*.cpp)
target_link_libraries(relspace_workflow PUBLIC relspace_methods)

relspace_layer(report report/*.cpp)
target_link_libraries(relspace_report PUBLIC relspace_workflow)

get_property(layers GLOBAL PROPERTY relspace_layers)
list(TRANSFORM layers REPLACE .+ "$<TARGET_OBJECTS:\\0>")
relspace_sources(c_api capi/*.cpp)
add_library(relspace SHARED ${layers} ${c_api})
add_library(relspace::relspace ALIAS relspace)
target_precompile_headers(relspace REUSE_FROM layer_headers)
target_link_libraries(relspace PRIVATE relspace_report)
target_include_directories(relspace INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(relspace INTERFACE cxx_std_20)
target_link_options(relspace PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
if(NOT SKBUILD)  # A wheel cannot hold links, and would carry the library three times.
  # Before 1.0 a minor release may change the ABI.
  set_target_properties(relspace PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
install(TARGETS relspace EXPORT relspace)

add_subdirectory(cli)
