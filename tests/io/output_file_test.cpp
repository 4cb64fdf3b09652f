#include "host/runtime/output_file.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "host/io/zip.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace relspace {
namespace {

namespace fs = std::filesystem;

void write_output(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

Index files_in(const ScratchFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

TEST(OutputFile, ReplacesTheOldFileOnlyAtCommit) {
  const ScratchFolder folder;
  write_output(folder / "out", "old");
  fs::permissions(folder / "out", fs::perms::owner_read | fs::perms::owner_write);
  OutputFile(folder / "out").write("abandoned");
  OutputFile file(folder / "out");
  file.write("new");
  EXPECT_EQ(read_file(folder / "out"), "old");
  file.commit();
  EXPECT_EQ(read_file(folder / "out"), "new");
  EXPECT_EQ(fs::status(folder / "out").permissions(), fs::perms(0600));
  EXPECT_EQ(files_in(folder), 1);
}

TEST(OutputFile, LeavesNothingWhenKilled) {
  const ScratchFolder folder;
  const int unnamed = open(folder.path().c_str(), O_TMPFILE | O_RDWR, 0600);
  if (unnamed < 0) GTEST_SKIP() << "this file system has no files without names";
  close(unnamed);
  const auto die_writing = [&] {
    OutputFile file(folder / "out");
    file.write("half");
    raise(SIGKILL);
  };
  EXPECT_EXIT(die_writing(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(files_in(folder), 0);
}

TEST(OutputFile, KeepsTheOldFileWhenThereIsNoRoom) {
  const ScratchFolder folder;
  write_output(folder / "out", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1000, usual.rlim_max};
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string large(3'000'000, 'x');
  const std::string plain = error_of([&] { write_output(folder / "out", large); });
  const std::string zipped = error_of([&] { write_zip({{"entry", large}}, folder / "out"); });
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(plain, Mentions("out", "File too large"));
  EXPECT_EQ(zipped, plain);
  EXPECT_EQ(read_file(folder / "out"), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(OutputFile, RefusesABadTargetAtOnce) {
  const ScratchFolder folder;
  fs::create_symlink("loop", folder / "loop");
  const auto refusal = [](const fs::path& path) { return error_of([&] { OutputFile{path}; }); };
  EXPECT_THAT(refusal(folder / "absent/out"), Mentions("absent/out", "no folder"));
  EXPECT_THAT(refusal(folder / "absent/"), Mentions("absent", "no folder"));
  EXPECT_THAT(refusal(folder.path()), Mentions("is a folder"));
  EXPECT_THAT(refusal(folder / "loop"), Mentions("loop", "symbolic links"));
  EXPECT_THAT(refusal(folder / std::string(300, 'n')), Mentions("too long"));
  EXPECT_THAT(refusal(""), Mentions("empty"));
}

TEST(OutputFile, WritesThroughALink) {
  const ScratchFolder folder;
  fs::create_symlink("real", folder / "link");
  for (const char* content : {"first", "second"}) {
    write_output(folder / "link", content);
    EXPECT_TRUE(fs::is_symlink(folder / "link"));
    EXPECT_EQ(read_file(folder / "real"), content);
  }
}

TEST(OutputFile, WritesIntoAPipeWithoutReplacingIt) {
  const ScratchFolder folder;
  mkfifo((folder / "pipe").c_str(), 0600);
  const OutputFile unused(folder / "pipe");  // Must not wait for a reader.
  const File reader(open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK), "pipe");
  write_zip({{"entry", "content"}}, folder / "pipe");
  write_zip({{"entry", "content"}}, folder / "file");
  std::string received(4096, '\0');
  received.resize(read(reader.descriptor(), received.data(), received.size()));
  EXPECT_EQ(received, read_file(folder / "file"));
  EXPECT_TRUE(fs::is_fifo(folder / "pipe"));
}

TEST(OutputFile, AppendsToARedirectedDescriptor) {
  const ScratchFolder folder;
  write_file(folder / "log", "earlier ");
  const File log(open((folder / "log").c_str(), O_WRONLY | O_APPEND), "log");
  write_output(text("/dev/fd/", log.descriptor()), "later");
  EXPECT_EQ(read_file(folder / "log"), "earlier later");
}

}  // namespace
}  // namespace relspace
