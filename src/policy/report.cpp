#include "policy/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace tilegate::policy_file {

void Report::add(Diagnostic found) {
  if (found.severity == Severity::error) ++errors_;
  if (seen_.insert(found.to_string()).second) found_.push_back(std::move(found));
}

void Report::error(Origin origin, std::string cause, std::string remedy) {
  add({Severity::error, std::move(origin), std::move(cause), std::move(remedy)});
}

void Report::warning(Origin origin, std::string cause, std::string remedy) {
  add({Severity::warning, std::move(origin), std::move(cause), std::move(remedy)});
}

void Report::skip(const Origin& origin, std::string name, bool empty) {
  if (skipped_.empty()) first_skipped_ = origin;
  if (!skipped_.insert(name).second) return;
  (empty ? skipped_empty_ : skipped_with_content_).push_back(std::move(name));
}

void Report::sum_up_skipped() {
  constexpr std::size_t kMostNamed = 30;
  // An exported file has dozens of empty sections, which would hide the keys that matter.
  std::vector<std::string>& named =
      skipped_with_content_.empty() ? skipped_empty_ : skipped_with_content_;
  named.resize(std::min(named.size(), kMostNamed));
  const std::size_t others = skipped_.size() - named.size();
  warning(first_skipped_,
          fmt::format("skipped what tilegate does not use: {}{}", fmt::join(named, ", "),
                      others == 0 ? "" : fmt::format(" and {} more", others)),
          "that is as it should be for a Zato enmasse file, but otherwise remove them");
}

Diagnostics Report::finish() && {
  if (!skipped_.empty()) sum_up_skipped();
  const auto place = [](const Diagnostic& found) {
    const Origin& origin = found.origin;
    return std::tuple(origin.file ? std::string_view(*origin.file) : std::string_view(),
                      origin.line, origin.column, std::string_view(found.cause));
  };
  std::sort(found_.begin(), found_.end(),
            [&](const Diagnostic& a, const Diagnostic& b) { return place(a) < place(b); });
  Diagnostics all;
  for (Diagnostic& each : found_) all.add(std::move(each));
  return all;
}

std::string quote_key(std::string_view key) {
  const std::string_view word = key.substr(0, key.find_first_of(":= "));
  const bool random = word.size() >= 16 && std::count_if(word.begin(), word.end(), [](char c) {
                                             return c != '_' && (c < 'a' || c > 'z');
                                           }) > 3;
  if (random) return "(not shown, in case it is a secret)";
  return quote(word.size() == key.size() ? std::string(key) : fmt::format("{}...", word));
}

}  // namespace tilegate::policy_file
