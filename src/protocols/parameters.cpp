#include "protocols/parameters.hpp"

#include <fmt/format.h>

#include "tilegate/detail/percent_decoding.hpp"

namespace tilegate::protocols {
namespace {

detail::Decoded decode_form_text(std::string_view text, TextArena& arena) {
  if (!detail::needs_decoding(text)) return {text, false};
  return detail::percent_decode(text, detail::Plus::space, arena.allocate(text.size()));
}

/// As much of a garbled name as is safe to show: the rest may be a value, such as an API key.
std::string_view leading_letters(std::string_view name) {
  constexpr std::size_t kLongestName = 16;
  std::size_t size = 0;
  while (size < name.size() && absl::ascii_isalpha(static_cast<unsigned char>(name[size]))) ++size;
  return name.substr(0, size <= kLongestName ? size : 0);
}

}  // namespace

void Parameters::parse(std::string_view encoded, int status_if_too_many) {
  while (!encoded.empty()) {
    std::string_view pair = detail::take_until(encoded, '&');
    if (pair.empty()) continue;
    if (!has_room(status_if_too_many)) return;

    const detail::Decoded name = decode_form_text(detail::take_until(pair, '='), reading_.text);
    if (name.broken || name.text.find('=') != name.text.npos) {
      reading_.refuse(leading_letters(name.text),
                      "A parameter's name has a broken escape, a NUL or an escaped '='.");
      continue;
    }
    const detail::Decoded value = decode_form_text(pair, reading_.text);
    append({name.text, value.text, value.broken});
  }
}

void Parameters::add(std::string_view name, std::string_view value) {
  if (has_room(414)) append({name, value, value.find('\0') != value.npos});
}

void Parameters::append(const Parameter& parameter) {
  static_assert(kMaxCount - 1 <= UINT8_MAX);
  const auto place = static_cast<std::uint8_t>(all_.size());
  all_.push_back(parameter);
  const std::size_t hash = hash_of(parameter.name);
  runs_[hash] = {has_hash_[hash] ? runs_[hash].first : place, place};
  has_hash_[hash] = true;
}

bool Parameters::check(const Parameter& parameter) const {
  if (parameter.broken) {
    reading_.refuse(parameter.name,
                    fmt::format("{} has a broken escape or a NUL.", shown_name(parameter.name)));
  }
  return !parameter.broken;
}

bool Parameters::has_room(int status) {
  if (all_.size() < kMaxCount) return true;
  reading_.refuse({}, fmt::format("The request has more than {} parameters.", kMaxCount), status);
  return false;
}

std::optional<std::string_view> Parameters::agreed_value(std::string_view name,
                                                         bool ignore_case) const {
  std::optional<std::string_view> agreed;
  for (const Parameter& parameter : candidates(name)) {
    if (!parameter.is(name)) continue;
    if (!check({name, parameter.value, parameter.broken})) return std::nullopt;
    if (!agreed) {
      agreed = parameter.value;
    } else if (ignore_case ? !detail::equals_ignoring_case(*agreed, parameter.value)
                           : *agreed != parameter.value) {
      reading_.refuse(name, fmt::format("{} is given twice, with different values.", name));
      return std::nullopt;
    }
  }
  return agreed;
}

}  // namespace tilegate::protocols
