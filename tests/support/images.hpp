// For tests that read images.
#pragma once

#include <gtest/gtest.h>

#include "host/features/image_module.hpp"
#include "tests/support/files.hpp"

// Put first in a test that needs the image module.
#define NEEDS_IMAGES()                                                       \
  if (!::relspace::has_image_module()) {                                     \
    if (::relspace::running_in_ci()) FAIL() << "the image module is absent"; \
    GTEST_SKIP() << "the image module is absent";                            \
  }
