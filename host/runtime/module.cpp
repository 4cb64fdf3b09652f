#include "host/runtime/module.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/text.hpp"

namespace relspace {
namespace {

// Resolved at load time: the path may be relative to a working directory that later changes.
const std::filesystem::path library_folder = [] {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&module_symbol), &self);
  std::error_code ignored;
  return std::filesystem::absolute(self.dli_fname, ignored).parent_path();
}();

}  // namespace

void* module_symbol(const std::string& name, const char* symbol, const std::string& advice) {
  const auto path = library_folder / ("librelspace-" + name + ".so");
  require(std::filesystem::exists(path), "this build has no ", name, " module. ", advice);
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = module != nullptr ? dlsym(module, symbol) : nullptr;
  if (address == nullptr) {
    throw Error(text("the ", name, " module does not load: ", dlerror(), ". ", advice));
  }
  return address;
}

}  // namespace relspace
