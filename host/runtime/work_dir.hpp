// Finished work, kept so that another run need not repeat it. Each piece is a file named by a
// digest of everything that it depends on, so nothing is ever out of date. Threads, processes and
// machines may share one folder.
#pragma once

#include "host/runtime/digest.hpp"
#include "host/runtime/job.hpp"

namespace relspace {

class WorkDir {
 public:
  using Piece = std::vector<Array<std::byte>>;

  // For the pieces of one `kind`, such as "features". What is made on the back end may differ in
  // its last bits from one to another, so each back end finds only its own pieces.
  WorkDir(const Job& job, const std::string& kind, On made = On::host);

  // Whether the job keeps work at all. If not, keys need not be computed.
  explicit operator bool() const { return !folder_.empty(); }

  // Empty if it is absent or damaged.
  Piece find(const Digest& key) const;
  void keep(const Digest& key, const std::vector<Bytes>& arrays) const;

  // Fills `arrays` from the piece under `key`; or calls `compute` to fill them, and keeps them.
  // Returns whether the piece was there.
  bool fill(const Digest& key, const std::vector<std::span<std::byte>>& arrays,
            const std::function<void()>& compute) const;

 private:
  std::filesystem::path path_of(const Digest& key) const;

  std::filesystem::path folder_;
  std::string maker_;
};

}  // namespace relspace
