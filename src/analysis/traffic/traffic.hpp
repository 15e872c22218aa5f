#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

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

#include "analysis/traffic/lines.hpp"
#include "analysis/traffic/request.hpp"

namespace tilegate::analysis {

struct TrafficOptions {
  /// If empty, each file is read as a trace or as a log, going by its first good line.
  std::string log_format;
  /// Whether to read from a trace who asks and when, as well as what is asked.
  bool with_callers = true;
  absl::TimeZone zone = absl::UTCTimeZone();  ///< Of logged times that name none.
};

/// The requests of traces, access logs and other sources, merged by time. It holds one request of
/// each source at a time. Lines that cannot be read are skipped. Throws `admin::Error` if a
/// file cannot be read. A subclass can follow the reading through the protected functions.
class Traffic {
 public:
  /// `-` is standard input.
  Traffic(const std::vector<std::string>& paths, TrafficOptions options);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  virtual ~Traffic() = default;

  void add(std::unique_ptr<RequestSource> source);

  /// Waits for the first request of each source. None if there is none.
  std::optional<Micros> first_time();

  /// Hands over each request as soon as it is read.
  void each(absl::FunctionRef<void(const RecordedRequest&)> handle);

  /// False if a trace had a bad line, or a log had no good one.
  bool is_valid() const { return is_valid_; }
  std::uint64_t skipped_lines() const { return skipped_lines_; }
  /// See `AccessLogParser::assumed_timing`.
  std::string_view assumed_timing() const { return assumed_timing_; }

 protected:
  /// Asked before each line and each request; false stops the reading.
  virtual bool may_continue(bool /*next_read_may_block*/) { return true; }
  virtual void on_progress(std::uint64_t /*lines*/, std::uintmax_t /*bytes*/) {}
  virtual void on_bad_line(const Lines& /*file*/, bool /*is_log*/, const BadLine& /*cause*/) {}
  virtual void on_end_of_file(const Lines& /*file*/, bool /*only_bad_lines*/) {}
  virtual void on_end() {}

 private:
  class File;
  using TimeAndSource = std::pair<Micros, std::size_t>;

  void fetch(std::size_t source);

  TrafficOptions options_;
  std::vector<std::unique_ptr<RequestSource>> sources_;
  std::vector<RecordedRequest> heads_;  // Of the sources that have been started.
  std::priority_queue<TimeAndSource, std::vector<TimeAndSource>, std::greater<>> queue_;
  std::uint64_t lines_ = 0;
  std::uintmax_t bytes_ = 0;
  std::uint64_t skipped_lines_ = 0;
  bool is_valid_ = true;
  std::string_view assumed_timing_;
};

}  // namespace tilegate::analysis
