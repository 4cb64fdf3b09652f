set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH ON)  # For the interpreter.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

relspace_sources(sources bindings/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE relspace_cli)
# With a RUNPATH in place of an RPATH, the module would overlook the interpreter's own libraries and
# load the system's libstdc++. That is too old for conda's TBB, and for whatever is imported next.
target_link_options(_core PRIVATE LINKER:--disable-new-dtags)

# The build tree gets a package that can be imported: the module, beside links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/relspace)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
                                       INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
relspace_sources(modules relspace/*.py)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS _core DESTINATION .)
endif()
