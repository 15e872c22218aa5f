#include "store/store_url.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tilegate/detail/percent_decoding.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::detail {
namespace {

absl::Status bad_store_url(std::string_view problem) {
  return absl::InvalidArgumentError(fmt::format("store URL: {}", problem));
}

bool is_scheme(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](unsigned char c) {
    return absl::ascii_isalpha(c) || c == '+' || c == '-';
  });
}

}  // namespace

absl::StatusOr<StoreUrl> StoreUrl::parse(std::string_view url) {
  std::string_view rest = trim(url);
  const std::string_view scheme = take_until(rest, ':');
  if (url.find(':') == url.npos || !is_scheme(scheme)) {
    return bad_store_url("it must begin with a scheme, as in memory:, file:PATH or redis://HOST");
  }

  StoreUrl parsed;
  parsed.scheme_ = absl::AsciiStrToLower(to_absl(scheme));
  parsed.location_ = take_until(rest, '?');
  if (rest.find('@') != rest.npos) {
    return bad_store_url(
        "an @ follows a ?; write ? in a password as %3F, and @ in an option as %40");
  }
  while (!rest.empty()) {
    std::string_view option = take_until(rest, '&');
    if (option.empty()) continue;
    const std::string_view name = take_until(option, '=');
    parsed.options_.emplace_back(parsed.decode(name), parsed.decode(option));
  }
  return parsed;
}

std::string StoreUrl::path() {
  std::string_view path = location_;
  if (path.substr(0, 3) == "///") {
    path.remove_prefix(2);
  } else if (path.substr(0, 2) == "//") {
    reject(
        fmt::format("a path has no host; write {0}:/absolute/path or {0}:relative/path", scheme_));
  }
  if (path.empty()) reject(fmt::format("{}: needs a path", scheme_));
  return decode(path);
}

std::optional<std::string> StoreUrl::take_text(std::string_view name) {
  known_.emplace_back(name);
  std::optional<std::string> found;
  for (const auto& [given, value] : options_) {
    if (given != name) continue;
    if (found) reject(fmt::format("the option {} is given twice", name));
    if (value.empty()) reject(fmt::format("the option {} needs a value", name));
    found = value;
  }
  return found;
}

std::optional<std::uint64_t> StoreUrl::take_count(std::string_view name, std::uint64_t least,
                                                  std::uint64_t most) {
  std::optional<std::string> text = take_text(name);
  if (!text) return std::nullopt;
  text->erase(std::remove(text->begin(), text->end(), '_'), text->end());
  double count = 0;
  if (absl::SimpleAtod(*text, &count) && count >= static_cast<double>(least) &&
      count <= static_cast<double>(most) &&
      count == static_cast<double>(static_cast<std::uint64_t>(count))) {
    return static_cast<std::uint64_t>(count);
  }
  reject(fmt::format("{} must be a whole number from {} to {}", name, least, most));
  return std::nullopt;
}

std::optional<Micros> StoreUrl::take_duration(std::string_view name, Micros least, Micros most) {
  const std::optional<std::string> text = take_text(name);
  if (!text) return std::nullopt;
  absl::Duration duration;
  if (absl::ParseDuration(*text, &duration)) {
    const Micros micros = absl::ToInt64Microseconds(duration);
    if (least <= micros && micros <= most) return micros;
  }
  reject(fmt::format("{} must be a time from {} to {} with its unit, such as 250ms", name,
                     absl::FormatDuration(absl::Microseconds(least)),
                     absl::FormatDuration(absl::Microseconds(most))));
  return std::nullopt;
}

std::string StoreUrl::decode(std::string_view text) {
  std::string room(text.size(), ' ');
  const Decoded decoded = percent_decode(text, Plus::literal, room.data());
  if (decoded.broken) reject("a % needs two hex digits other than 00; write % itself as %25");
  return std::string(decoded.text);
}

void StoreUrl::reject(std::string_view problem) { problem_.Update(bad_store_url(problem)); }

absl::Status StoreUrl::finish() const {
  if (!problem_.ok()) return problem_;
  for (const auto& option : options_) {
    if (std::find(known_.begin(), known_.end(), option.first) != known_.end()) continue;
    return bad_store_url(fmt::format("{}: has no option \"{}\"; it has {}", scheme_, option.first,
                                     fmt::join(known_, ", ")));
  }
  return absl::OkStatus();
}

}  // namespace tilegate::detail
