// Some files must be decoded whole, however small their picture is to become. Their headers say
// what that takes, and threads then wait for each other so that the memory limit holds.
#pragma once

#include <condition_variable>

#include "host/runtime/job.hpp"

namespace relspace {

// The threads that decode at one time share it.
class DecodingBudget {
 public:
  // One image's part, until it is destroyed.
  class Share {
   public:
    explicit Share(DecodingBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // Once. Waits until the bytes are free. If they never can be, the job fails with an Error that
    // starts with `name` and gives the amount needed.
    void take(Index bytes, const std::string& name);

   private:
    DecodingBudget& budget_;
    Index bytes_ = 0;
  };

  explicit DecodingBudget(const Job& job);

  const Job& job() const { return job_; }
  // Throws, on any thread, once the job has been asked to stop.
  void check_stop();

 private:
  const Job& job_;
  Index total_;
  Index taken_ = 0;
  std::atomic<bool> stopped_ = false;
  std::exception_ptr stop_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

}  // namespace relspace
