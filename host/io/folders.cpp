#include "host/io/folders.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "base/text.hpp"
#include "host/io/image_files.hpp"
#include "host/runtime/file.hpp"
#include "host/runtime/machine_error.hpp"

namespace relspace {
namespace {

namespace fs = std::filesystem;

bool is_litter(const std::string& name) {
  constexpr std::string_view system_folders[] = {
      "__MACOSX",  "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information",
      "lost+found"};
  return name.starts_with('.') || std::ranges::count(system_folders, name) > 0;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Each real folder is entered once, and by its own name rather than through a link if it has both.
class Walk {
 public:
  std::vector<std::string> images;  // Relative to the top.
  std::set<std::string> top_folders;

  Walk(fs::path top, const Job& job) : top_(std::move(top)), job_(job) {
    for (waiting_.emplace_back(); !waiting_.empty();) {
      const fs::path folder = std::move(waiting_.front());
      waiting_.pop_front();
      enter(folder);
      job_.report({"Listing images", std::ssize(images), 0});
    }
    std::ranges::sort(images);
  }

 private:
  void pass_over(const fs::path& name, const std::string& cause) const {
    job_.warn(text((top_ / name).string(), " is passed over: ", cause));
  }

  void enter(const fs::path& folder) {
    std::vector<fs::directory_entry> entries;
    try {
      const fs::path real = fs::canonical(top_ / folder);
      const bool leads_up =
          !folder.empty() && (is_within(fs::canonical(top_), real) ||
                              is_within(fs::canonical(top_ / folder.parent_path()), real));
      if (leads_up) return pass_over(folder, "it is a link to a folder above itself");
      if (const auto [first, is_new] = entered_.emplace(real, folder); !is_new) {
        return pass_over(folder, "it is the same folder as " + (top_ / first->second).string());
      }
      entries.assign(fs::directory_iterator(real), {});
    } catch (const fs::filesystem_error& error) {
      const std::string cause = "cannot read the folder (" + error.code().message() + ")";
      require<MachineError>(!is_machine_failure(error.code().value()), (top_ / folder).string(),
                            ": ", cause);
      require(job_.execution().skip_unreadable, (top_ / folder).string(), ": ", cause,
              "; --skip-unreadable goes on without it");
      return pass_over(folder, cause);
    }
    if (!folder.empty()) top_folders.insert(*folder.begin());
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      const fs::path name = entry.path().filename();
      if (!is_litter(name)) visit(entry, folder / name);
    }
  }

  void visit(const fs::directory_entry& entry, const fs::path& name) {
    std::error_code failure;
    const fs::file_status status = entry.status(failure);
    if (is_machine_failure(failure.value())) {
      throw MachineError(text((top_ / name).string(), ": ", failure.message()));
    }
    if (fs::is_directory(status)) {
      waiting_.insert(entry.is_symlink() ? waiting_.end() : waiting_.begin(), name);
    } else if (!failure && !fs::is_regular_file(status)) {
      pass_over(name, "it is a pipe, socket or device");
    } else if (has_image_extension(name)) {
      images.push_back(name);  // If it is broken, reading it will say how.
    } else {
      try {
        const std::string start = File::read_only(top_ / name).read(0, signature_bytes);
        if (has_image_signature(start)) images.push_back(name);
      } catch (const MachineError&) {
        throw;
      } catch (const Error& error) {
        job_.warn(text(error.what(), "; it is passed over"));
      }
    }
  }

  fs::path top_;
  const Job& job_;
  std::deque<fs::path> waiting_;
  std::map<fs::path, fs::path> entered_;
};

std::string first_folder(const std::string& name) {
  const size_t slash = name.find('/');
  return slash == std::string::npos ? "" : name.substr(0, slash);
}

// The word in a name such as "val", "seg_test" or "Train2017" that makes it sound like a split.
std::string split_word(const std::string& name) {
  constexpr std::string_view words[] = {"train",      "training", "val",     "valid",
                                        "validation", "test",     "testing", "holdout"};
  std::string letters = lower_case(name);
  std::ranges::replace_if(letters, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  std::istringstream parts(letters);
  for (std::string part; parts >> part;) {
    if (std::ranges::count(words, part) > 0) return part;
  }
  return "";
}

// The top folders that are parts of a data set, not classes. One "train" among other vehicles, or
// "test_tube" and "train_station" among other things, are classes.
std::set<std::string> splits_among(const std::vector<std::string>& images) {
  std::map<std::string, bool> holds_images_itself;
  for (const std::string& name : images) {
    const auto depth = std::ranges::count(name, '/');
    if (depth > 0) holds_images_itself[first_folder(name)] |= depth == 1;
  }
  std::set<std::string> exact;
  std::set<std::string> all;
  std::set<std::string> words;
  for (const auto& [folder, ignored] : holds_images_itself) {
    all.insert(folder);
    words.insert(split_word(folder));
    if (split_word(folder) == lower_case(folder)) exact.insert(folder);
  }
  if (words.size() >= 2 && !words.contains("")) return all;
  const bool one_with_classes = exact.size() == 1 && !holds_images_itself[*exact.begin()] &&
                                (all.size() <= 2 || lower_case(*exact.begin()) != "train");
  return exact.size() >= 2 || exact == all || one_with_classes ? exact : std::set<std::string>{};
}

Dataset dataset_of(const fs::path& folder, const std::vector<std::string>& images) {
  require(!images.empty(), folder.string(), ": the folder holds no images");
  Dataset data{.source = folder, .names = images};
  for (const std::string& name : images) {
    data.images.push_back(folder / name);
    data.labels.push_back(first_folder(name));
  }
  if (std::ranges::count(data.labels, "") == data.size()) data.labels.clear();
  return data;
}

}  // namespace

Dataset read_image_folder(const fs::path& folder, const Job& job) {
  Dataset data = dataset_of(folder, Walk(folder, job).images);
  if (!splits_among(data.names).empty()) data.labels.clear();
  return data;
}

Dataset read_class_folders(const fs::path& folder, const Job& job) {
  Walk walk(folder, job);
  Dataset data = dataset_of(folder, walk.images);
  require(!data.labels.empty(), data.source,
          ": its images are in no class; put each class in a sub-folder, or label them in a CSV");
  if (const std::set<std::string> splits = splits_among(data.names); !splits.empty()) {
    const auto for_training = [](const std::string& name) {
      return split_word(name).starts_with("train");
    };
    const auto example = std::ranges::find_if(splits, for_training);
    throw Error(text(data.source, ": holds the splits ", joined(splits),
                     ", which are not classes; name one of them, such as ",
                     (folder / (example == splits.end() ? *splits.begin() : *example)).string()));
  }
  for (const std::string& label : data.labels) walk.top_folders.erase(label);
  for (const std::string& name : walk.top_folders) {
    job.warn(text((folder / name).string(), " holds no images, so it is no class"));
  }
  return data;
}

}  // namespace relspace
