#include "cli/traffic/traffic.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "cli/json.hpp"
#include "cli/traffic/access_log.hpp"
#include "cli/traffic/lines.hpp"
#include "cli/traffic/trace.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::cli {
namespace {

constexpr std::uint64_t kMostBadLinesTold = 20;

std::optional<std::uintmax_t> total_size(const std::vector<std::string>& paths) {
  std::uintmax_t total = 0;
  for (const std::string& path : paths) {
    std::error_code not_regular;
    total += std::filesystem::file_size(path, not_regular);
    if (not_regular) return std::nullopt;
  }
  return total;
}

}  // namespace

class Traffic::File final : public RequestSource {
 public:
  File(const std::string& path, Traffic& traffic)
      : traffic_(traffic), log_(traffic.options_.log_format), lines_(path) {}

  std::optional<RecordedRequest> next() override {
    while (advance()) {
      std::string_view line = lines_.line();
      // A log that was truncated under its server goes on after a run of NULs.
      line.remove_prefix(std::min(line.find_first_not_of('\0'), line.size()));
      line = detail::trim(line);
      if (line.empty()) continue;
      const Kind kind = kind_of(line);
      try {
        RecordedRequest request = parse(line, kind);
        kind_ = kind;
        previous_ = request.at;
        return request;
      } catch (const BadLine& bad) {
        report(bad, kind);
      }
    }
    conclude();
    return std::nullopt;
  }

 private:
  enum class Kind : std::uint8_t { trace, log };

  bool advance() {
    // Whoever feeds a pipe may be waiting for the answer.
    if (!lines_.input().size()) std::cout.flush();
    const std::uintmax_t before = lines_.bytes();
    if (!std::cout || !lines_.advance()) return false;
    traffic_.bytes_ += lines_.bytes() - before;
    traffic_.progress_.update(++traffic_.lines_, traffic_.bytes_);
    return true;
  }

  Kind kind_of(std::string_view line) const {
    if (kind_) return *kind_;
    const bool is_json = line.front() == '{' || line.front() == '[';
    return is_json && traffic_.options_.log_format.empty() ? Kind::trace : Kind::log;
  }

  RecordedRequest parse(std::string_view line, Kind kind) {
    if (lines_.too_long()) {
      const std::string cause = fmt::format("the line is over {} MiB long", Lines::kMaxSize >> 20);
      if (kind_ == Kind::log) throw BadLine(cause);
      throw Failure(fmt::format("{}: {}; write one request a line", place(), cause));
    }
    if (line.find('\0') != line.npos) throw BadLine("this is not UTF-8 text; unpack or convert it");
    if (kind == Kind::log) return log_.parse(line);
    return parse_trace_line(line, traffic_.options_.with_callers, previous_);
  }

  std::string place() const { return fmt::format("{}:{}", lines_.input().name(), lines_.number()); }

  void report(const BadLine& bad, Kind kind) {
    has_bad_lines_ = true;
    traffic_.progress_.clear();
    if (++traffic_.skipped_lines_ <= kMostBadLinesTold) {
      tell(fmt::format("{}: {}: {}", place(), kind == Kind::log ? "warning" : "error", bad.what()));
    }
    if (traffic_.options_.prints_lines) {
      print_json({{"error", "bad_line"}, {"line", lines_.number()}, {"detail", bad.what()}});
    }
  }

  void conclude() {
    const std::string& name = lines_.input().name();
    traffic_.progress_.clear();
    if (lines_.number() == 0) tell(fmt::format("tilegate: warning: '{}' is empty", name));
    if (has_bad_lines_ && !kind_) tell(fmt::format("tilegate: no line of '{}' can be read", name));
    if (has_bad_lines_ && kind_ != Kind::log) traffic_.sound_ = false;
    if (!log_.assumed_timing().empty()) traffic_.assumed_timing_ = log_.assumed_timing();
  }

  Traffic& traffic_;
  AccessLogParser log_;
  Lines lines_;
  std::optional<Kind> kind_;
  Micros previous_ = kDefaultStart;
  bool has_bad_lines_ = false;
};

Traffic::Traffic(const std::vector<std::string>& paths, TrafficOptions options)
    : options_(std::move(options)), progress_(total_size(paths)) {
  if (options_.prints_lines && isatty(STDOUT_FILENO) == 1) progress_.turn_off();
  for (const std::string& path : paths) add(std::make_unique<File>(path, *this));
}

void Traffic::add(std::unique_ptr<RequestSource> source) { sources_.push_back(std::move(source)); }

void Traffic::fetch(std::size_t source) {
  std::optional<RecordedRequest> request = sources_[source]->next();
  if (!request) return sources_[source].reset();
  turns_.emplace(request->at, source);
  heads_[source] = *std::move(request);
}

std::optional<Micros> Traffic::first_time() {
  while (heads_.size() < sources_.size()) {
    heads_.emplace_back();
    fetch(heads_.size() - 1);
  }
  if (turns_.empty()) return std::nullopt;
  return turns_.top().first;
}

void Traffic::each(absl::FunctionRef<void(const RecordedRequest&)> handle) {
  while (first_time() && std::cout) {
    const std::size_t source = turns_.top().second;
    turns_.pop();
    handle(heads_[source]);
    if (!heads_[source].load.empty()) progress_.update(++lines_, bytes_);
    fetch(source);
  }
  progress_.clear();
  if (skipped_lines_ > 0) {
    tell(fmt::format("tilegate: skipped {}", counted(skipped_lines_, "bad line")));
  }
}

}  // namespace tilegate::cli
