// From a device's name to its back end.
#pragma once

#include <optional>

#include "kernels/gpus.hpp"

namespace relspace {

// `device` and `stream` are as in Execution. `warn` hears why "auto" passed over a faulty GPU.
std::shared_ptr<const Backend> open_backend(
    const std::string& device, void* stream = nullptr,
    const std::function<void(const std::string&)>& warn = {}, Needs needs = Needs::kernels);

// The names of the machine's GPUs, by number. With none, the Error says why.
std::vector<std::string> gpu_names();

// The number of the GPU whose memory holds the first such address. It opens and loads nothing: a
// process that has such memory has NVIDIA's driver already.
std::optional<int> gpu_holding(std::span<const void* const> addresses);

}  // namespace relspace
