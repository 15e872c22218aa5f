#pragma once

// The part of a URL template that stands for one path segment or one parameter's value.

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/detail/short_text.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::detail {

enum class Placeholder : std::uint8_t {
  z,
  x,
  y,
  minus_y,  ///< `{-y}`. Its text is captured as `y`.
  quadkey,
  scale,
  layers,
  key,
  width,  ///< `{width:px}`. Without their units, this name and the next three are `other`.
  height,
  size,
  bbox,
  matrix_set,  ///< What precedes the zoom in `EPSG:3857:12`, with its colon.
  other,       ///< Any name that means nothing to the price.
};

inline constexpr std::size_t kPlaceholderCount = static_cast<std::size_t>(Placeholder::other) + 1;

/// A value for each kind of placeholder.
template <typename T>
class ByPlaceholder {
 public:
  T& operator[](Placeholder which) { return values_[static_cast<std::size_t>(which)]; }
  const T& operator[](Placeholder which) const { return values_[static_cast<std::size_t>(which)]; }

 private:
  std::array<T, kPlaceholderCount> values_{};
};

/// The text that each placeholder matched; empty for those that the template lacks.
class Captures {
 public:
  Captures() {}  // `= default` would let `Captures{}` zero the room.

  std::string_view operator[](Placeholder which) const {
    const auto i = static_cast<std::size_t>(which);
    return is_set_[i] ? std::string_view(starts_[i], sizes_[i]) : std::string_view();
  }

  void set(Placeholder which, std::string_view text) {
    const auto i = static_cast<std::size_t>(which);
    is_set_[i] = true;
    starts_[i] = text.data();
    sizes_[i] = text.size();
  }

  void clear() { is_set_ = {}; }

 private:
  std::array<bool, kPlaceholderCount> is_set_ = {};
  std::array<const char*, kPlaceholderCount> starts_;
  std::array<std::size_t, kPlaceholderCount> sizes_;
};

/// How a template uses a placeholder.
enum class Notation : std::uint8_t { absent, plain, hex };

class TextPattern {
 public:
  /// Reads `{y}{scale}.png` and the like, and notes its placeholders in `used`, which is shared by
  /// the whole template. Returns what is wrong with it.
  std::optional<std::string> parse(std::string_view text, ByPlaceholder<Notation>& used) {
    while (!text.empty()) {
      const std::string_view literal = text.substr(0, text.find_first_of("{}"));
      if (!literal.empty()) {
        parts_.push_back({Shape::literal, Placeholder::other, std::string(literal)});
        text.remove_prefix(literal.size());
        continue;
      }
      const std::size_t close = text.find_first_of("{}", 1);
      if (text[0] != '{' || close == text.npos || text[close] != '}') {
        return "a brace has no partner";
      }
      if (auto problem = add_placeholder(text.substr(1, close - 1), used)) return problem;
      text.remove_prefix(close + 1);
    }
    if (parts_.size() > kMaxParts) return "one segment or value has too many placeholders";
    outline_ = outline_of(parts_);
    return std::nullopt;
  }

  /// If it is only a size or a box, lets it match any text or none: a server has a default for
  /// such a parameter, and a malformed value is for the reader to refuse.
  void make_measure_optional() {
    if (parts_.size() != 1) return;
    Part& part = parts_.front();
    if (part.placeholder < Placeholder::width || part.placeholder > Placeholder::bbox) return;
    part.shape = Shape::optional_text;
    outline_.reset();
  }

  /// The one text that it matches, if it has no placeholder.
  std::optional<std::string_view> literal() const {
    if (parts_.size() != 1 || parts_[0].shape != Shape::literal) return std::nullopt;
    return parts_[0].text;
  }

  /// Whether a match may have to try each way to divide a text among its parts.
  bool has_several_parts() const { return parts_.size() > 1; }

  /// Whether all of `text` matches. A failed match may leave anything in its own `captures`.
  bool match(std::string_view text, bool ignore_case, Captures& captures) const {
    return fits_outline(text, captures) || match_in_any_way(text, ignore_case, captures);
  }

 private:
  static constexpr std::size_t kMaxParts = 24;

  enum class Shape : std::uint8_t {
    literal,
    decimal,
    hex,
    quadkey,
    scale,
    matrix_set,
    text,
    optional_text,
  };

  struct Part {
    Shape shape;
    Placeholder placeholder;
    std::string text = {};
  };

  /// What most segments of a tile's path come to: perhaps a number, then fixed text.
  struct Outline {
    std::optional<Placeholder> number;
    std::string text;
  };

  /// Where a run of digits lies in the text.
  struct Run {
    std::size_t start;
    std::size_t end;
  };

  struct Attempt {
    Attempt(std::string_view whole, bool any_case, Captures& found)
        : text(whole), ignore_case(any_case), captures(found) {}

    std::size_t& hopeless_from(std::size_t part) {
      if (!std::exchange(is_tried[part], true)) first_hopeless[part] = text.size() + 1;
      return first_hopeless[part];
    }

    /// Where the digits that `part` takes from `at` on end. The text before a number may end at
    /// each of its digits in turn, so scanning them again every time would take quadratic time.
    template <typename IsDigit>
    std::size_t end_of_run(std::size_t part, std::size_t at, IsDigit is_digit) {
      Run& run = last_run[part];
      if (!std::exchange(is_tried[part], true) || at < run.start || at > run.end) {
        run = {at, at};
        while (run.end < text.size() && is_digit(static_cast<unsigned char>(text[run.end]))) {
          ++run.end;
        }
      }
      return run.end;
    }

    std::string_view text;
    bool ignore_case;
    Captures& captures;
    /// For each part of no fixed length, the position from which no end of it leads to a match.
    /// Not trying those again keeps a hostile text from taking exponential time.
    std::array<std::size_t, kMaxParts> first_hopeless;
    std::array<Run, kMaxParts> last_run;  ///< For each part that is a number.
    /// Whether a part's entry above is set. Zeroing those would take longer than a match.
    std::array<bool, kMaxParts> is_tried = {};
  };

  static Part part_named(std::string_view name) {
    if (name == "z") return {Shape::decimal, Placeholder::z};
    if (name == "x") return {Shape::decimal, Placeholder::x};
    if (name == "y" || name == "-y") return {Shape::decimal, Placeholder::y};
    if (name == "quadkey") return {Shape::quadkey, Placeholder::quadkey};
    if (name == "scale") return {Shape::scale, Placeholder::scale};
    if (name == "layers") return {Shape::text, Placeholder::layers};
    if (name == "key") return {Shape::text, Placeholder::key};
    if (name == "width:px") return {Shape::decimal, Placeholder::width};
    if (name == "height:px") return {Shape::decimal, Placeholder::height};
    if (name == "size:px") return {Shape::decimal, Placeholder::size};
    if (name == "bbox:degrees") return {Shape::text, Placeholder::bbox};
    return {Shape::text, Placeholder::other};
  }

  std::optional<std::string> add_placeholder(std::string_view written,
                                             ByPlaceholder<Notation>& used) {
    std::string_view format = written;
    const std::string_view name = take_until(format, ':');
    if (name.empty()) return "a placeholder has no name";
    const bool is_hex = format == "hex";
    Part part = part_named(is_hex || format.empty() ? name : written);
    if (is_hex && part.shape == Shape::decimal) {
      part.shape = Shape::hex;
    } else if (is_hex || (!format.empty() && part.placeholder == Placeholder::other)) {
      return fmt::format(
          "{{{}}} has a format, and the only ones are `hex` for z, x and y, `px` for width, height "
          "and size, and `degrees` for bbox",
          written);
    }
    if (part.placeholder != Placeholder::other && used[part.placeholder] != Notation::absent) {
      return fmt::format("{{{}}} stands twice", name);
    }
    used[part.placeholder] = part.shape == Shape::hex ? Notation::hex : Notation::plain;
    if (name == "-y") used[Placeholder::minus_y] = Notation::plain;

    const Shape before = parts_.empty() ? Shape::literal : parts_.back().shape;
    if (before != Shape::literal && part.shape != Shape::scale) {
      if (part.shape != Shape::text || before == Shape::text || before == Shape::optional_text) {
        return fmt::format("nothing parts {{{}}} from the placeholder before it", name);
      }
      part.shape = Shape::optional_text;  // `{y}{extension}`
    }
    if (part.placeholder == Placeholder::z && part.shape == Shape::decimal) {
      parts_.push_back({Shape::matrix_set, Placeholder::matrix_set});
    }
    parts_.push_back(std::move(part));
    return std::nullopt;
  }

  static std::optional<Outline> outline_of(const std::vector<Part>& parts) {
    Outline outline;
    for (const Part& part : parts) {
      if (part.shape == Shape::literal) {
        outline.text += part.text;
      } else if (part.shape == Shape::decimal && !outline.number && outline.text.empty()) {
        outline.number = part.placeholder;
      } else if (part.shape != Shape::matrix_set &&
                 (part.shape != Shape::scale || !outline.number ||
                  starts_with(parts.back().text, "@"))) {
        return std::nullopt;
      }
    }
    return outline;
  }

  bool fits_outline(std::string_view text, Captures& captures) const {
    if (!outline_) return false;
    std::size_t digits = 0;
    if (outline_->number) {
      while (digits < text.size() &&
             absl::ascii_isdigit(static_cast<unsigned char>(text[digits]))) {
        ++digits;
      }
      if (digits == 0) return false;
      captures.set(*outline_->number, text.substr(0, digits));
    }
    text.remove_prefix(digits);
    return same_short(text, outline_->text);
  }

  [[gnu::noinline]] bool match_in_any_way(std::string_view text, bool ignore_case,
                                          Captures& captures) const {
    Attempt attempt(text, ignore_case, captures);
    return match_from(0, 0, attempt);
  }

  bool match_from(std::size_t index, std::size_t at, Attempt& attempt) const {
    for (; index < parts_.size(); ++index) {
      const Part& part = parts_[index];
      if (part.shape >= Shape::matrix_set) return match_any_length(index, at, attempt);
      const std::string_view rest = attempt.text.substr(at);
      const std::size_t size = leading_size(index, at, attempt);
      if (size == 0 && part.shape != Shape::scale) return false;
      attempt.captures.set(part.placeholder, rest.substr(0, size));
      at += size;
    }
    return at == attempt.text.size();
  }

  /// Tries the shortest text first.
  bool match_any_length(std::size_t index, std::size_t at, Attempt& attempt) const {
    const Part& part = parts_[index];
    const auto ends_at = [&](std::size_t end) {
      attempt.captures.set(part.placeholder, attempt.text.substr(at, end - at));
      return match_from(index + 1, end, attempt);
    };
    if (part.shape != Shape::text && ends_at(at)) return true;
    if (index + 1 == parts_.size()) return at < attempt.text.size() && ends_at(attempt.text.size());
    std::size_t& hopeless = attempt.hopeless_from(index);
    for (std::size_t end = at + 1; end < hopeless; ++end) {
      if ((part.shape != Shape::matrix_set || attempt.text[end - 1] == ':') && ends_at(end)) {
        return true;
      }
    }
    hopeless = std::min(hopeless, at + 1);
    return false;
  }

  /// How much of the text from `at` on is the part `index`; 0 if none is.
  std::size_t leading_size(std::size_t index, std::size_t at, Attempt& attempt) const {
    const Part& part = parts_[index];
    const std::string_view text = attempt.text.substr(at);
    const auto end_of_run = [&](std::size_t from, auto belongs) {
      return attempt.end_of_run(index, at + from, belongs) - at;
    };
    switch (part.shape) {
      case Shape::decimal: {
        const std::size_t sign = starts_with(text, "-") ? 1 : 0;
        const std::size_t end = end_of_run(sign, absl::ascii_isdigit);
        return end > sign ? end : 0;
      }
      case Shape::hex:
        return end_of_run(0, absl::ascii_isxdigit);
      case Shape::quadkey:
        return end_of_run(0, [](unsigned char c) { return c >= '0' && c <= '3'; });
      case Shape::scale: {
        if (!starts_with(text, "@")) return 0;
        const std::size_t end =
            end_of_run(1, [](unsigned char c) { return c == '.' || absl::ascii_isdigit(c); });
        return end > 1 && equals_ignoring_case(text.substr(end, 1), "x") ? end + 1 : 0;
      }
      default: {
        const std::string_view head = text.substr(0, part.text.size());
        const bool same = attempt.ignore_case ? equals_ignoring_case(head, part.text)
                                              : same_short(head, part.text);
        return same ? head.size() : 0;
      }
    }
  }

  std::vector<Part> parts_;
  std::optional<Outline> outline_;
};

}  // namespace tilegate::detail
