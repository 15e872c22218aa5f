#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/progress.hpp"
#include "cli/traffic/request.hpp"

namespace tilegate::cli {

struct TrafficOptions {
  /// Whether each request prints a line. A bad line then prints one too, which keeps input and
  /// output in step.
  bool prints_lines = false;
  /// Whether to read from a trace who asks and when, as well as what is asked.
  bool with_callers = true;
  /// Empty takes each file for a trace or a combined log, whichever its first good line is.
  std::string log_format;
};

/// The requests of traces, access logs and other sources, merged by time. It holds one request of
/// each source at a time. Lines that cannot be read are reported and skipped.
class Traffic {
 public:
  /// `-` is standard input. Fails if a file cannot be opened.
  Traffic(const std::vector<std::string>& paths, TrafficOptions options);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;

  void add(std::unique_ptr<RequestSource> source);

  /// Waits for the first request of each source. None if there is none.
  std::optional<Micros> first_time();

  /// Hands over each request as soon as it is read.
  void each(absl::FunctionRef<void(const RecordedRequest&)> handle);

  /// False if a trace had a bad line, or a file had only such. A log's odd lines are no failure.
  bool sound() const { return sound_; }
  std::uint64_t skipped_lines() const { return skipped_lines_; }
  /// See `AccessLogParser::assumed_timing`.
  std::string_view assumed_timing() const { return assumed_timing_; }

 private:
  class File;
  using Turn = std::pair<Micros, std::size_t>;

  void fetch(std::size_t source);

  TrafficOptions options_;
  Progress progress_;
  std::vector<std::unique_ptr<RequestSource>> sources_;
  std::vector<RecordedRequest> heads_;  // Of the sources that have been started.
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  std::uint64_t lines_ = 0;
  std::uintmax_t bytes_ = 0;
  std::uint64_t skipped_lines_ = 0;
  bool sound_ = true;
  std::string_view assumed_timing_;
};

}  // namespace tilegate::cli
