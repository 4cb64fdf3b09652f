// Errors and options.
#include "host/capi/handles.hpp"

namespace relspace::capi {
namespace {

// Holding the exception keeps its message alive without allocating.
thread_local std::exception_ptr last_exception;
thread_local const char* last_message = "";

relspace_status failed(relspace_status status, const char* message) {
  last_exception = std::current_exception();
  last_message = message;
  return status;
}

}  // namespace

relspace_status current_failure() noexcept {
  try {
    throw;
  } catch (const UsageError& error) {
    return failed(RELSPACE_USAGE_ERROR, error.what());
  } catch (const Cancelled& error) {
    return failed(RELSPACE_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return failed(RELSPACE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(RELSPACE_ERROR, error.what());
  } catch (...) {
    return failed(RELSPACE_ERROR, "a callback threw an exception");
  }
}

std::span<const Index> offsets_of(const Index* offsets, Index count) {
  require<UsageError>(count >= 0, "the count of sets is negative");
  const auto all = span_of(offsets, count + 1, "offsets");
  require(all.back() >= 0, "offsets must not be negative");
  return all;
}

const relspace_options& or_defaults(const relspace_options* options) {
  static const relspace_options defaults;
  return options != nullptr ? *options : defaults;
}

}  // namespace relspace::capi

using namespace relspace::capi;

const char* relspace_last_error() { return last_message; }

const char* relspace_version() { return RELSPACE_VERSION; }

relspace_status relspace_options_create(relspace_options** options) {
  return created(options, [] { return relspace::Execution{}; });
}

void relspace_options_free(relspace_options* options) { delete options; }

relspace_status relspace_options_set(relspace_options* options, const char* name,
                                     const char* value) {
  return guarded([&] {
    auto& [execution, settings] = *not_null(options, "options");
    if (!relspace::set_option(execution, not_null(name, "name"), not_null(value, "value"))) {
      settings[name] = value;
    }
  });
}

relspace_status relspace_options_set_stream(relspace_options* options, void* cuda_stream) {
  return guarded([&] { not_null(options, "options")->execution.stream = cuda_stream; });
}

relspace_status relspace_options_set_callbacks(relspace_options* options,
                                               relspace_progress progress, relspace_warning warning,
                                               void* user) {
  return guarded([&] {
    relspace::Execution& execution = not_null(options, "options")->execution;
    execution.progress = [=](const relspace::Progress& now) {
      return progress == nullptr ||
             progress(std::string(now.stage).c_str(), now.done, now.total, user) != 0;
    };
    execution.warn = [=](const std::string& message) {
      if (warning != nullptr) warning(message.c_str(), user);
    };
  });
}

relspace_status relspace_options_set_timings(relspace_options* options, relspace_timing timing,
                                             void* user) {
  return guarded([&] {
    auto& timings = not_null(options, "options")->execution.timings;
    timings = nullptr;
    if (timing == nullptr) return;
    timings = [=](const relspace::StageTime& time) {
      timing(time.stage.c_str(), time.device.c_str(), time.seconds, time.cpu_seconds, user);
    };
  });
}
