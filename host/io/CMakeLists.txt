find_package(nlohmann_json REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
find_library(libcsv csv REQUIRED)

relspace_layer(io *.cpp)
target_link_libraries(relspace_io PUBLIC relspace_runtime
                      PRIVATE nlohmann_json::nlohmann_json PkgConfig::libzip PkgConfig::utf8proc
                              ${libcsv})
