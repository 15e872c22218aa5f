#include "protocols/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tilegate/detail/percent_decoding.hpp"

namespace tilegate::protocols {
namespace {

detail::Decoded decode_form_text(std::string_view text, TextArena& arena) {
  if (!detail::needs_decoding(text)) return {text, false};
  return detail::percent_decode(text, detail::Plus::space, arena.allocate(text.size()));
}

/// Finds the bytes that need decoding. A search for each of them through all of a query is quicker
/// than a look at each byte of each parameter.
class EscapeFinder {
 public:
  explicit EscapeFinder(std::string_view text) : end_(text.data() + text.size()) {
    for (std::size_t i = 0; i < next_.size() && !text.empty(); ++i)
      next_[i] = find(i, &text.front());
  }

  /// Each `part` lies in the text, after the one before it.
  bool has_any_in(std::string_view part) {
    const char* const end = part.data() + part.size();
    bool found = false;
    for (std::size_t i = 0; i < next_.size(); ++i) {
      if (next_[i] >= end) continue;
      next_[i] = find(i, end);
      found = true;
    }
    return found;
  }

 private:
  const char* find(std::size_t which, const char* start) const {
    const std::string_view rest(start, static_cast<std::size_t>(end_ - start));
    return start + std::min(rest.find(detail::kEscapeBytes[which]), rest.size());
  }

  const char* end_;
  std::array<const char*, detail::kEscapeBytes.size()> next_ = {};
};

[[gnu::noinline]] bool are_equal(std::string_view a, std::string_view b, bool ignore_case) {
  return ignore_case ? detail::equals_ignoring_case(a, b) : a == b;
}

[[gnu::noinline]] void refuse_too_many(int status, Reading& reading) {
  reading.refuse({}, fmt::format("The request has more than {} parameters.", Parameters::kMaxCount),
                 status);
}

[[gnu::noinline]] void refuse_duplicate(std::string_view name, Reading& reading) {
  reading.refuse(name, fmt::format("{} is given twice, with different values.", name));
}

/// As much of a garbled name as is safe to show: the rest may be a value, such as an API key.
std::string_view leading_letters(std::string_view name) {
  constexpr std::size_t kLongestName = 16;
  std::size_t size = 0;
  while (size < name.size() && absl::ascii_isalpha(static_cast<unsigned char>(name[size]))) ++size;
  return name.substr(0, size <= kLongestName ? size : 0);
}

}  // namespace

[[gnu::flatten]] void Parameters::parse(std::string_view encoded, int status_if_too_many) {
  EscapeFinder escapes(encoded);
  while (!encoded.empty()) {
    std::string_view value = detail::take_until(encoded, '&');
    if (value.empty()) continue;
    if (!has_room(status_if_too_many)) return;
    const bool is_plain = !escapes.has_any_in(value);
    const std::string_view name = detail::take_until(value, '=');
    is_plain ? append(name, value, false) : decode_and_append(name, value);
  }
}

[[gnu::noinline, gnu::flatten]] void Parameters::decode_and_append(std::string_view name,
                                                                   std::string_view value) {
  const detail::Decoded plain_name = decode_form_text(name, reading_.text);
  if (plain_name.broken || plain_name.text.find('=') != name.npos) {
    return reading_.refuse(leading_letters(plain_name.text),
                           "A parameter's name has a broken escape, a NUL or an escaped '='.");
  }
  const detail::Decoded plain_value = decode_form_text(value, reading_.text);
  append(plain_name.text, plain_value.text, plain_value.broken);
}

void Parameters::add(std::string_view name, std::string_view value) {
  if (has_room(414)) append(name, value, value.find('\0') != value.npos);
}

[[gnu::always_inline]] inline void Parameters::append(std::string_view name, std::string_view value,
                                                      bool broken) {
  static_assert(kMaxCount - 1 <= UINT8_MAX);
  const auto place = static_cast<std::uint8_t>(all_.size());
  // Member by member: a parameter that was just put together is slow to copy.
  Parameter& added = all_.emplace_back();
  added.name = {name.data(), name.size()};
  added.value = {value.data(), value.size()};
  added.broken = broken;
  const std::size_t hash = hash_of(name);
  const std::uint64_t bit = std::uint64_t{1} << hash % 64;
  runs_[hash] = {(has_hash_[hash / 64] & bit) != 0 ? runs_[hash].first : place, place};
  has_hash_[hash / 64] |= bit;
}

[[gnu::noinline]] bool Parameters::check(const Parameter& parameter) const {
  if (parameter.broken) {
    reading_.refuse(parameter.name,
                    fmt::format("{} has a broken escape or a NUL.", shown_name(parameter.name)));
  }
  return !parameter.broken;
}

bool Parameters::has_room(int status) {
  if (all_.size() >= kMaxCount) refuse_too_many(status, reading_);
  return all_.size() < kMaxCount;
}

[[gnu::flatten]] const Parameter* Parameters::agreed_among(absl::Span<const Parameter> run,
                                                           std::string_view name,
                                                           bool ignore_case) const {
  const Parameter* first = nullptr;
  for (const Parameter& parameter : run) {
    if (!parameter.is(name)) continue;
    if (parameter.broken && !check({name, {}, true})) return nullptr;
    if (first == nullptr) {
      first = &parameter;
    } else if (!are_equal(first->value, parameter.value, ignore_case)) {
      refuse_duplicate(name, reading_);
      return nullptr;
    }
  }
  return first;
}

}  // namespace tilegate::protocols
