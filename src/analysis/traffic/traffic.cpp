#include "analysis/traffic/traffic.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "admin/error.hpp"
#include "analysis/traffic/access_log.hpp"
#include "analysis/traffic/json_log.hpp"
#include "analysis/traffic/trace.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::analysis {

class Traffic::File final : public RequestSource {
 public:
  File(const std::string& path, Traffic& traffic)
      : traffic_(traffic), log_(traffic.options_.log_format, traffic.options_.zone), lines_(path) {}

  std::optional<RecordedRequest> next() override {
    while (advance()) {
      std::string_view line = lines_.line();
      // A log that was truncated under its server goes on after a run of NULs.
      line.remove_prefix(std::min(line.find_first_not_of('\0'), line.size()));
      line = detail::trim(line);
      if (line.empty()) continue;
      const Kind kind = kind_of(line);
      try {
        std::optional<RecordedRequest> request = parse(line, kind);
        if (!request) continue;
        kind_ = kind;
        previous_ = request->at;
        return request;
      } catch (const BadLine& bad) {
        has_bad_lines_ = true;
        ++traffic_.skipped_lines_;
        traffic_.on_bad_line(lines_, kind == Kind::log, bad);
      }
    }
    conclude();
    return std::nullopt;
  }

 private:
  enum class Kind : std::uint8_t { trace, log };

  bool advance() {
    const std::uintmax_t before = lines_.bytes();
    if (!traffic_.may_continue(!lines_.input().size()) || !lines_.advance()) return false;
    traffic_.bytes_ += lines_.bytes() - before;
    traffic_.on_progress(++traffic_.lines_, traffic_.bytes_);
    return true;
  }

  Kind kind_of(std::string_view line) const {
    if (kind_) return *kind_;
    // Envoy's lines begin with a time in brackets.
    const bool is_json = line.front() == '[' ? line.find_first_of("0123456789") != 1
                                             : line.front() == '{' && !is_json_log(line);
    return is_json && traffic_.options_.log_format.empty() ? Kind::trace : Kind::log;
  }

  std::optional<RecordedRequest> parse(std::string_view line, Kind kind) {
    if (lines_.too_long()) {
      const std::string cause = fmt::format("the line is over {} MiB long", Lines::kMaxSize >> 20);
      if (kind_ == Kind::log) throw BadLine(cause);
      throw admin::Error(fmt::format("{}:{}: {}; write one request a line", lines_.input().name(),
                                     lines_.number(), cause));
    }
    if (line.find('\0') != line.npos) throw BadLine("this is not UTF-8 text; unpack or convert it");
    if (kind == Kind::log) return log_.parse(line);
    return parse_trace_line(line, traffic_.options_.with_callers, previous_);
  }

  void conclude() {
    traffic_.on_end_of_file(lines_, has_bad_lines_ && !kind_);
    if (has_bad_lines_ && kind_ != Kind::log) traffic_.is_valid_ = false;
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
    : options_(std::move(options)) {
  for (const std::string& path : paths) add(std::make_unique<File>(path, *this));
}

void Traffic::add(std::unique_ptr<RequestSource> source) { sources_.push_back(std::move(source)); }

void Traffic::fetch(std::size_t source) {
  std::optional<RecordedRequest> request = sources_[source]->next();
  if (!request) return sources_[source].reset();
  queue_.emplace(request->at, source);
  heads_[source] = *std::move(request);
}

std::optional<Micros> Traffic::first_time() {
  while (heads_.size() < sources_.size()) {
    heads_.emplace_back();
    fetch(heads_.size() - 1);
  }
  if (queue_.empty()) return std::nullopt;
  return queue_.top().first;
}

void Traffic::each(absl::FunctionRef<void(const RecordedRequest&)> handle) {
  while (first_time() && may_continue(false)) {
    const std::size_t source = queue_.top().second;
    queue_.pop();
    handle(heads_[source]);
    if (!heads_[source].load.empty()) on_progress(++lines_, bytes_);
    fetch(source);
  }
  on_end();
}

}  // namespace tilegate::analysis
