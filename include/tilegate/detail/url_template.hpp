#pragma once

#include <absl/base/optimization.h>
#include <absl/container/inlined_vector.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/detail/percent_decoding.hpp"
#include "tilegate/detail/text.hpp"
#include "tilegate/detail/text_pattern.hpp"

namespace tilegate::detail {

using Segments = absl::InlinedVector<std::string_view, 16>;

/// Appends the segments of a path, with `//`, `.` and `..` resolved. Returns whether it has a `%`
/// or a NUL: a path that is not yet decoded must then be, and split again.
inline bool split_path(std::string_view path, Segments& segments) {
  const auto add = [&](const char* start, const char* end) {
    const auto size = static_cast<std::size_t>(end - start);
    if (size > 2 || (size > 0 && (start[0] != '.' || end[-1] != '.'))) {
      segments.emplace_back(start, size);
    } else if (size == 2 && !segments.empty()) {
      segments.pop_back();
    }
  };
  bool escaped = false;
  const char* start = path.data();
  for (const char& c : path) {
    if (ABSL_PREDICT_TRUE(c > '/')) continue;
    escaped = escaped || c == '%' || c == '\0';
    if (c == '/') add(std::exchange(start, &c + 1), &c);
  }
  add(start, path.data() + path.size());
  return escaped;
}

/// A channel's `url_path`, compiled.
class UrlTemplate {
 public:
  struct NamedParameter {
    std::string name;
    TextPattern value;

    /// Whether its values, duplicates included, are too long to be matched.
    template <typename Parameters>
    bool is_too_long_in(const Parameters& parameters) const {
      if (!value.has_several_parts()) return false;
      std::size_t size = 0;
      for (const auto& given : parameters) {
        if (equals_ignoring_case(given.name, name)) size += given.value.size();
      }
      return size > kMaxValueSize;
    }
  };

  /// Bytes. It bounds the work of matching a parameter, as the limit on a path does for segments.
  static constexpr std::size_t kMaxValueSize = 4096;

  /// Returns what is wrong with `text`.
  std::optional<std::string> parse(std::string_view text) {
    if (text.empty()) return "it is empty";
    const std::string path = decoded(take_until(text, '?'), Plus::literal);
    if (path.find("://") != path.npos) return "it is a whole URL, not a path";
    Segments segments;
    split_path(path, segments);
    for (const std::string_view segment : segments) {
      if (auto problem = add_segment(segment)) return problem;
    }
    while (!text.empty()) {
      std::string_view pair = take_until(text, '&');
      if (pair.empty()) continue;
      const std::string name = decoded(take_until(pair, '='), Plus::space);
      if (auto problem = add_parameter(name, decoded(pair, Plus::space))) return problem;
    }
    if (has(Placeholder::quadkey) &&
        (has(Placeholder::z) || has(Placeholder::x) || has(Placeholder::y))) {
      return "{quadkey} already says z, x and y";
    }
    return std::nullopt;
  }

  /// `parameters` is a range of decoded `name` and `value`. Of duplicates any one may match, and so
  /// does a value that is too long: it is for the caller to refuse both.
  template <typename Parameters>
  bool match(const Segments& path, const Parameters& parameters, Captures& captures) const {
    const std::size_t fixed = head_.size() + tail_.size();
    if (has_rest_ ? path.size() < fixed : path.size() != fixed) return false;
    if (!match_each(head_, path.data(), captures) ||
        !match_each(tail_, path.data() + (path.size() - tail_.size()), captures)) {
      return false;
    }
    return std::all_of(parameters_.begin(), parameters_.end(), [&](const NamedParameter& wanted) {
      if (wanted.is_too_long_in(parameters)) return true;
      bool present = false;
      for (const auto& given : parameters) {
        if (!equals_ignoring_case(given.name, wanted.name)) continue;
        if (wanted.value.match(given.value, true, captures)) return true;
        present = true;
      }
      return !present && wanted.value.match({}, true, captures);
    });
  }

  Notation notation(Placeholder which) const { return used_[which]; }
  bool has(Placeholder which) const { return used_[which] != Notation::absent; }

  /// The segments before any `**`.
  const std::vector<TextPattern>& head() const { return head_; }
  const std::vector<NamedParameter>& parameters() const { return parameters_; }

  bool names_parameter(std::string_view name) const {
    return std::any_of(parameters_.begin(), parameters_.end(), [name](const NamedParameter& own) {
      return equals_ignoring_case(own.name, name);
    });
  }

 private:
  static bool match_each(const std::vector<TextPattern>& patterns, const std::string_view* segment,
                         Captures& captures) {
    for (const TextPattern& pattern : patterns) {
      if (!pattern.match(*segment++, false, captures)) return false;
    }
    return true;
  }

  static std::string decoded(std::string_view text, Plus plus) {
    std::string room(text.size(), '\0');
    room.resize(percent_decode(text, plus, room.data()).text.size());
    return room;
  }

  std::optional<std::string> add_segment(std::string_view segment) {
    if (segment == "**") {
      if (has_rest_) return "`**` stands twice";
      has_rest_ = true;
      return std::nullopt;
    }
    if (segment.find('*') != segment.npos) {
      return "`*` is no wildcard: `{name}` matches text within a segment, and `/**` any rest";
    }
    return (has_rest_ ? tail_ : head_).emplace_back().parse(segment, used_);
  }

  std::optional<std::string> add_parameter(const std::string& name, std::string_view value) {
    if (name.empty() || name.find_first_of("{}") != name.npos) {
      return "a parameter needs a fixed name, as in `?z={z}`";
    }
    if (names_parameter(name)) return fmt::format("the parameter `{}` stands twice", name);
    TextPattern pattern;
    if (auto problem = pattern.parse(value, used_)) return problem;
    pattern.make_measure_optional();
    // Fixed values first: they tell apart the channels of one path without scanning a long value.
    const auto place = pattern.literal() ? parameters_.begin() : parameters_.end();
    parameters_.insert(place, {name, std::move(pattern)});
    return std::nullopt;
  }

  std::vector<TextPattern> head_;
  bool has_rest_ = false;
  std::vector<TextPattern> tail_;
  std::vector<NamedParameter> parameters_;
  ByPlaceholder<Notation> used_;
};

}  // namespace tilegate::detail
