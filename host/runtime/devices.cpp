#include "host/runtime/devices.hpp"

#include "base/text.hpp"
#include "host/runtime/module.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/gpus.hpp"
#include "kernels/reference/backend.hpp"

namespace relspace {
namespace {

std::unique_ptr<GpuDriver> load_cuda_module() {
  void* make = module_symbol("cuda", "relspace_make_gpu_driver",
                             "Install the CUDA Toolkit and build relspace again");
  return std::unique_ptr<GpuDriver>(reinterpret_cast<GpuDriver* (*)()>(make)());
}

// Never destroyed: at exit, the CUDA runtime may have gone first.
Gpus& gpus() {
  static auto* const all = new Gpus(load_cuda_module);
  return *all;
}

}  // namespace

std::shared_ptr<const Backend> open_backend(const std::string& device, void* stream,
                                            const std::function<void(const std::string&)>& warn) {
  if (device == "cuda" || device.starts_with("cuda:")) return gpus().open(device, stream);
  if (device == "auto") {
    const auto gpu = gpus().first_working(stream, warn);
    return gpu ? gpu : open_backend("cpu");
  }
  if (device == "reference") return reference::make_backend();
  if (device == "cpu") return cpu::make_backend(cpu::supported_isas()[0]);
  if (device.starts_with("cpu:")) return cpu::make_backend(cpu::isa_named(device.substr(4)));
  throw UsageError(text("device is '", device, "', but must be auto, cpu, cuda or cuda:0,1"));
}

std::vector<std::string> gpu_names() { return gpus().names(); }

}  // namespace relspace
