#include "cli/audit_search.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "cli/progress.hpp"
#include "cli/traffic/trace.hpp"
#include "observe/audit_folder.hpp"
#include "observe/audit_queue.hpp"
#include "observe/audit_record.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::cli {
namespace {

namespace fs = std::filesystem;
using detail::AuditFolder;

/// How far from `--at` a refusal may lie.
constexpr Micros kSearchRadius = kHour;
/// A record in full says more than a summary, so it is preferred unless it lies this much farther.
constexpr Micros kPreferenceForRecords = kMinute;

/// A name as records hold it, with U+FFFD for each byte that is not UTF-8.
std::string as_recorded(const std::string& name) {
  return Json::parse(detail::audit_line(name)).get<std::string>();
}

class AuditSearch {
 public:
  explicit AuditSearch(const ReplayCommand& command) : command_(command), root_(command.audit) {
    const std::string trace = absl::AsciiStrToLower(detail::to_absl(detail::trim(command.trace)));
    traceparent_ = detail::valid_traceparent(trace);
    trace_id_ = traceparent_.empty() ? trace : trace.substr(3, 32);
    if (!trace.empty() && (trace_id_.size() != 32 ||
                           trace_id_.find_first_not_of("0123456789abcdef") != std::string::npos)) {
      throw Failure("a trace is 32 hexadecimal digits, or a whole traceparent", Exit::bad_usage);
    }
    at_ = parse_time(command.at);
    if (!command.at.empty() && !at_) {
      throw Failure(fmt::format("--at must be {}", kTimeExpected), Exit::bad_usage);
    }
    if (!command.ip.empty()) {
      const std::optional<Address> address = Address::parse(command.ip);
      if (!address) throw Failure("--ip must be a bare IPv4 or IPv6 address", Exit::bad_usage);
      address_ = address->to_string();
    }
    if (trace.empty() && (!at_ || (command.consumer.empty() && address_.empty()))) {
      throw Failure("give a trace, or --at with --consumer or --ip", Exit::bad_usage);
    }
  }

  std::vector<FoundRefusal> run() {
    if (!fs::is_directory(root_ / AuditFolder::current_policy_link().parent_path())) {
      throw Failure(fmt::format("'{}' is no audit folder", printable(command_.audit)));
    }
    for (const fs::path& partition : partitions()) {
      in_own_partition_ = partition == own_partition();
      for (const fs::path& file : entries_of(partition)) {
        if (is_wanted_day(file)) scan(file);
      }
    }
    progress_.clear();
    if (unreadable_ > 0)
      tell(fmt::format("skipped {} that cannot be read, first at {}", counted(unreadable_, "line"),
                       printable(first_unreadable_)));
    if (found_.empty()) throw Failure(nothing_found());

    // A whole traceparent names one request of its trace.
    const auto differs = [&](const FoundRefusal& each) {
      return each.record.value("traceparent", "") != traceparent_;
    };
    if (!traceparent_.empty() && !std::all_of(found_.begin(), found_.end(), differs)) {
      found_.erase(std::remove_if(found_.begin(), found_.end(), differs), found_.end());
    }
    std::sort(found_.begin(), found_.end(),
              [](const auto& a, const auto& b) { return a.time < b.time; });
    return std::move(found_);
  }

 private:
  static std::vector<fs::path> entries_of(const fs::path& folder) {
    if (!fs::is_directory(folder)) return {};
    return {fs::directory_iterator(folder), fs::directory_iterator()};
  }

  fs::path own_partition() const { return root_ / AuditFolder::partition_of(command_.consumer); }

  /// Folders go by a consumer's id, so a name that has none is looked for in all of them.
  std::vector<fs::path> partitions() const {
    std::set<fs::path> found;
    for (const fs::path& own :
         {own_partition(), root_ / AuditFolder::former_partition_of(command_.consumer)}) {
      if (!command_.consumer.empty() && fs::is_directory(own)) found.insert(own);
    }
    std::vector<fs::path> all(found.begin(), found.end());
    if (all.empty()) {
      all = entries_of(root_ / AuditFolder::kTenants);
      all.push_back(root_ / AuditFolder::kAnonymous);
    }
    if (trace_id_.empty()) all.push_back(root_ / AuditFolder::kSystem);  // For its summaries.
    return all;
  }

  bool is_wanted_day(const fs::path& file) const {
    if (!at_) return file.extension() == ".jsonl";
    return file.filename() == AuditFolder::day_file(*at_ - kSearchRadius) ||
           file.filename() == AuditFolder::day_file(*at_ + kSearchRadius);
  }

  void scan(const fs::path& file) {
    Input input(file);
    std::uint64_t number = 0;
    for (std::string line; std::getline(input.stream(), line);) {
      ++number;
      progress_.update(++lines_, 0);
      if (line.empty() || line.find(trace_id_) == std::string::npos) continue;
      const std::string place = fmt::format("{}:{}", file.string(), number);
      if (!consider(line, place) && unreadable_++ == 0) first_unreadable_ = place;
    }
    input.check();
  }

  /// Returns whether the line could be read.
  bool consider(const std::string& line, const std::string& place) try {
    Json record = Json::parse(line);
    if (record.at("format") != detail::kAuditFormat) {
      throw Failure(fmt::format("{} has format {}, which needs a newer tilegate", printable(place),
                                record["format"].dump()));
    }
    const bool is_summary = record.contains("summary");
    if (record.at("event") != "refusal" || !(is_summary || is_of_caller(record))) return true;
    const std::optional<Micros> time = parse_time(record.value("time", ""));
    if (!time) return false;
    const Micros until = parse_time(record.value("until", "")).value_or(*time);
    const Micros distance = at_ ? std::max<Micros>({*time - *at_, *at_ - until, 0}) : 0;
    if (distance > kSearchRadius) return true;

    if (is_summary) {
      consider_summary({std::move(record), *time, place}, distance);
    } else if (!trace_id_.empty()) {
      const bool is_own = record.value("traceparent", "").find(trace_id_) == 3;
      const Json others = record.value("folded_trace_ids", Json::array());
      if (is_own || std::find(others.begin(), others.end(), trace_id_) != others.end()) {
        found_.push_back({std::move(record), *time, place, !is_own});
      }
    } else {
      keep_if_nearest({std::move(record), *time, place}, distance);
    }
    return true;
  } catch (const Json::exception&) {
    return false;
  }

  /// Keeps of a summary only what it says about the consumer.
  void consider_summary(FoundRefusal summary, Micros distance) {
    Json& record = summary.record;
    if (only_counted_ == 0) first_summary_ = summary.place;
    only_counted_ += record.at("count").get<std::uint64_t>();
    if (command_.consumer.empty()) return;
    const Json consumers = record.at("consumers");
    const auto own = std::find_if(consumers.begin(), consumers.end(),
                                  [&](const Json& entry) { return is_of_caller(entry); });
    if (own == consumers.end()) return;
    record.update(*own);
    record["count"] = own->at("refusals");
    for (const char* key : {"consumers", "anonymous", "refusals"}) record.erase(key);
    keep_if_nearest(std::move(summary), distance + kPreferenceForRecords);
  }

  void keep_if_nearest(FoundRefusal found, Micros distance) {
    if (distance >= nearest_) return;
    nearest_ = distance;
    found_.clear();
    found_.push_back(std::move(found));
  }

  bool is_of_caller(const Json& record) const {
    if (!address_.empty() && record.value("address", "") != address_) return false;
    if (name_.empty()) return true;
    // U+FFFD may stand for any byte, so only the folder can say whose such a name is.
    if (!in_own_partition_ && name_.find("\xEF\xBF\xBD") != std::string::npos) return false;
    return record.value("consumer", "") == name_ || record.value("consumer_id", "") == name_;
  }

  std::string nothing_found() const {
    if (trace_id_.empty()) {
      constexpr const char* kNone =
          "no refusal of this caller is recorded within an hour of that time";
      if (only_counted_ == 0) return kNone;
      return fmt::format(
          "{}, but it may be among the {} that a flood left only as a count, first at {}", kNone,
          counted(only_counted_, "refusal"), printable(first_summary_));
    }
    return "no refusal has this trace id; a flood keeps only some, so try --consumer with --at";
  }

  const ReplayCommand& command_;
  const fs::path root_;
  const std::string name_ = as_recorded(command_.consumer);
  bool in_own_partition_ = false;
  std::string traceparent_;
  std::string trace_id_;
  std::string address_;
  std::optional<Micros> at_;
  Micros nearest_ = INT64_MAX;
  std::uint64_t only_counted_ = 0;
  std::string first_summary_;
  std::vector<FoundRefusal> found_;
  Progress progress_{std::nullopt};
  std::uint64_t lines_ = 0;
  std::uint64_t unreadable_ = 0;
  std::string first_unreadable_;
};

}  // namespace

std::vector<FoundRefusal> find_refusals(const ReplayCommand& command) {
  return AuditSearch(command).run();
}

}  // namespace tilegate::cli
