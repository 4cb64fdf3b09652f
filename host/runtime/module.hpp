// The optional modules, CUDA and images, which lie beside the library and load on first use.
#pragma once

#include <string>

namespace relspace {

// The address of `symbol` in librelspace-NAME.so. If the module is absent or does not load, the
// Error gives the cause and then `advice`.
void* module_symbol(const std::string& name, const char* symbol, const std::string& advice);

}  // namespace relspace
