find_package(nlohmann_json REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)
find_library(libcsv csv REQUIRED)

relspace_layer(io *.cpp)
target_link_libraries(relspace_io PUBLIC relspace_runtime
                      PRIVATE nlohmann_json::nlohmann_json PkgConfig::libzip ${libcsv})
