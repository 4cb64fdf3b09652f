find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

relspace_sources(sources *.cpp)
list(REMOVE_ITEM sources main.cpp)
add_library(relspace_cli STATIC ${sources})  # The Python package's command is made of it too.
target_link_libraries(relspace_cli PUBLIC relspace PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Nothing here is hot, and the two header libraries take long to optimise.
target_compile_options(relspace_cli PRIVATE -O0)
target_precompile_headers(relspace_cli PRIVATE ${standard_headers} <nlohmann/json.hpp>)

add_executable(relspace_command main.cpp)
target_link_libraries(relspace_command PRIVATE relspace_cli)
file(RELATIVE_PATH to_library /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
set_target_properties(relspace_command PROPERTIES OUTPUT_NAME relspace
                                                  INSTALL_RPATH $ORIGIN/${to_library})
install(TARGETS relspace_command)
