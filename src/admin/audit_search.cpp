#include "admin/audit_search.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "admin/error.hpp"
#include "admin/input.hpp"
#include "admin/recorded_policy.hpp"
#include "admin/text.hpp"
#include "observe/audit_folder.hpp"
#include "observe/audit_queue.hpp"
#include "observe/audit_record.hpp"
#include "observe/record_numbers.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::admin {
namespace {

namespace fs = std::filesystem;
using detail::AuditFolder;

/// How far from the time in the query a refusal may lie.
constexpr Micros kSearchRadius = kHour;
/// A record in full says more than a summary, so it is preferred unless it lies this much farther.
constexpr Micros kPreferenceForRecords = kMinute;

/// A name as records hold it, with U+FFFD for each byte that is not UTF-8.
std::string as_recorded(const std::string& name) {
  return Json::parse(detail::audit_line(name)).get<std::string>();
}

class AuditSearch {
 public:
  explicit AuditSearch(const RefusalQuery& query) : query_(query) {}

  RefusalSearch run() {
    require_audit_folder(root_);
    for (const fs::path& partition : partitions()) {
      in_own_partition_ = partition == own_partition();
      for (const fs::path& file : entries_of(partition)) {
        if (is_wanted_day(file)) scan(file);
      }
    }

    std::vector<FoundRefusal>& found = result_.refusals;
    // A whole traceparent names one request of its trace.
    const auto differs = [&](const FoundRefusal& each) {
      return each.record.value("traceparent", "") != trace_.traceparent;
    };
    if (!trace_.traceparent.empty() && !std::all_of(found.begin(), found.end(), differs)) {
      found.erase(std::remove_if(found.begin(), found.end(), differs), found.end());
    }
    std::sort(found.begin(), found.end(),
              [](const auto& a, const auto& b) { return a.time < b.time; });
    return std::move(result_);
  }

 private:
  static std::vector<fs::path> entries_of(const fs::path& folder) {
    if (!fs::is_directory(folder)) return {};
    return {fs::directory_iterator(folder), fs::directory_iterator()};
  }

  fs::path own_partition() const { return root_ / AuditFolder::partition_of(query_.consumer); }

  /// Folders are named by consumer id. If the name has no folder, all of them are searched.
  std::vector<fs::path> partitions() const {
    std::set<fs::path> found;
    for (const fs::path& own :
         {own_partition(), root_ / AuditFolder::former_partition_of(query_.consumer)}) {
      if (!query_.consumer.empty() && fs::is_directory(own)) found.insert(own);
    }
    std::vector<fs::path> all(found.begin(), found.end());
    if (all.empty()) {
      all = entries_of(root_ / AuditFolder::kTenants);
      all.push_back(root_ / AuditFolder::kAnonymous);
    }
    if (trace_.id.empty()) all.push_back(root_ / AuditFolder::kSystem);  // For its summaries.
    return all;
  }

  bool is_wanted_day(const fs::path& file) const {
    if (!at_) return file.extension() == ".jsonl";
    const std::string name = file.filename();
    return file.extension() == ".jsonl" && name >= AuditFolder::day_file(*at_ - kSearchRadius) &&
           name <= AuditFolder::day_file(query_.until.value_or(*at_) + kSearchRadius);
  }

  void scan(const fs::path& file) {
    Input input(file);
    std::uint64_t number = 0;
    for (std::string line; std::getline(input.stream(), line);) {
      ++number;
      if (query_.on_progress) query_.on_progress(++lines_);
      if (line.empty() || line.find(trace_.id) == std::string::npos) continue;
      const std::string place = fmt::format("{}:{}", file.string(), number);
      if (!consider(line, place) && result_.unreadable_lines++ == 0)
        result_.first_unreadable = place;
    }
    input.check();
  }

  /// Returns whether the line could be read.
  bool consider(const std::string& line, const std::string& place) try {
    Json record = Json::parse(line);
    if (record.at("format") != detail::kAuditFormat) {
      throw Error(fmt::format("{} has format {}, which needs a newer tilegate", place,
                              record["format"].dump()));
    }
    const bool is_summary = record.contains("summary");
    if (record.at("event") != "refusal" || !(is_summary || is_of_caller(record))) return true;
    const std::optional<Micros> time = parse_time(record.value("time", ""));
    if (!time) return false;
    const Micros until = parse_time(record.value("until", "")).value_or(*time);
    const Micros distance = at_ ? std::max<Micros>({*time - *at_, *at_ - until, 0}) : 0;
    if (query_.until ? *time < *at_ || *time >= *query_.until : distance > kSearchRadius)
      return true;

    if (is_summary) {
      consider_summary({std::move(record), *time, place}, distance);
    } else if (!trace_.id.empty()) {
      const bool is_own = record.value("traceparent", "").find(trace_.id) == 3;
      const Json others = record.value("folded_trace_ids", Json::array());
      if (is_own || std::find(others.begin(), others.end(), trace_.id) != others.end()) {
        result_.refusals.push_back({std::move(record), *time, place, !is_own});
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
    if (result_.only_counted == 0) result_.first_summary = summary.place;
    result_.only_counted += detail::refusal_count(record);
    if (query_.consumer.empty()) return;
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
    if (query_.until) return query_.on_refusal(found);
    if (distance >= nearest_) return;
    nearest_ = distance;
    result_.refusals.clear();
    result_.refusals.push_back(std::move(found));
  }

  bool is_of_caller(const Json& record) const {
    if (!address_.empty() && record.value("address", "") != address_) return false;
    if (name_.empty()) return true;
    // U+FFFD may stand for any byte, so only the folder can say whose such a name is.
    if (!in_own_partition_ && name_.find("\xEF\xBF\xBD") != std::string::npos) return false;
    return record.value("consumer", "") == name_ || record.value("consumer_id", "") == name_;
  }

  const RefusalQuery& query_;
  const fs::path root_ = query_.audit;
  const std::string name_ = as_recorded(query_.consumer);
  const Trace trace_ = query_.trace.value_or(Trace{});
  const std::string address_ = query_.address ? query_.address->to_string() : "";
  const std::optional<Micros> at_ = query_.at;
  bool in_own_partition_ = false;
  Micros nearest_ = INT64_MAX;
  std::uint64_t lines_ = 0;
  RefusalSearch result_;
};

}  // namespace

std::optional<Trace> Trace::parse(const std::string& text) {
  const std::string lower = absl::AsciiStrToLower(detail::to_absl(detail::trim(text)));
  Trace trace = {lower, std::string(detail::valid_traceparent(lower))};
  if (!trace.traceparent.empty()) trace.id = lower.substr(3, 32);
  const bool is_hex = trace.id.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hex && trace.id.size() == 32 ? std::optional(trace) : std::nullopt;
}

RefusalSearch find_refusals(const RefusalQuery& query) {
  if (!query.is_complete()) {
    throw Error(
        absl::InvalidArgumentError("give a trace, or a time with a consumer or an address"));
  }
  return AuditSearch(query).run();
}

}  // namespace tilegate::admin
