// The command line, parsed.
#pragma once

#include <relspace/evaluate.hpp>
#include <relspace/shards.hpp>

#include "host/cli/command_line.hpp"

namespace relspace::cli {

struct Arguments {
  int (*command)(const Arguments&) = nullptr;  // Returns the exit status.

  // Files to read. An empty string was not given.
  std::vector<std::string> inputs;  // DATA, INPUT..., A [B] or SHARD...
  std::string model;
  std::string test;
  std::string against;
  std::string data;
  std::string masks;

  // Files to write.
  std::string output;
  std::string indices;
  std::string report;
  std::string predictions;
  std::string maps;  // A folder.
  std::string sheet;
  std::string timings;

  Settings settings;
  std::string network;
  NetworkLoader load_network;
  Execution execution;
  Protocol protocol;
  ReadOptions reading;
  std::vector<std::string> classes;
  std::string group_by;
  bool json = false;

  int top = 0;  // 0: not given.
  int count = 8;
  int fit_first = 0;  // 0: not given.
  double reject_below = 0;
  bool novelty = false;
  std::string reduce = "mean";
  std::string metric = "euclidean";
  std::string reverse_indices;
  Index neighbors = 0;
  bool squared = false;
  bool paired = false;
  bool quantize = false;
  std::string shard;  // I/N
};

// A wrong call is a UsageError. After --help or --version, which it prints, there is no command.
Arguments parse_arguments(const std::vector<std::string>& words);

}  // namespace relspace::cli
