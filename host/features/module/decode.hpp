// Image files to samples.
#pragma once

#include "host/features/image_module.hpp"

namespace relspace {

// See ImageModule::decode.
FileSamples decode_file(const Image& file, const FileRequest& request);

}  // namespace relspace
