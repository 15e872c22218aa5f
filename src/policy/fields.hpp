#pragma once

#include <absl/container/inlined_vector.h>

#include <string>
#include <string_view>
#include <vector>

#include "policy/value.hpp"

namespace tilegate::policy_file {

using Keys = std::vector<std::string_view>;

/// What becomes of an unknown key that is no near miss of a known one.
enum class OtherKeys : std::uint8_t {
  refuse,
  skip,  ///< For the entries of an enmasse file, which hold much else. A restriction is refused.
  skip_sections,  ///< The same for its top level.
};

/// Keys that are tilegate's business but belong elsewhere, so that skipping them would lose a
/// limit.
struct Misplaced {
  Keys keys;
  std::string_view remedy;
};

/// The keys that one kind of mapping may have.
struct Shape {
  std::string_view what;  ///< With its article: "a tier".
  Keys keys;
  /// The remedy for a key like `disabled`. Empty where nobody would look for restrictions.
  std::string_view how_to_disable = {};
  Keys ignored = {};  ///< Passed over without a word. A last `*` stands for any rest.
  std::vector<Misplaced> misplaced = {};
  OtherKeys others = OtherKeys::refuse;
  /// Those of `keys` whose near misses are other keys like any, since files that have them are
  /// valid.
  Keys without_slips = {};
};

Keys operator+(Keys first, const Keys& second);

/// A mapping whose keys have been checked against a shape.
///
/// A near miss is reported and then read as the key that was meant, so that one slip is one error.
class Fields {
 public:
  Fields(const Value& mapping, const Shape& shape);

  /// `key` is one of the shape's.
  Value operator[](std::string_view key) const;

  /// The first of these keys that has a value, or an absent value.
  Value first_of(const Keys& keys) const;

  /// The text under a key that must be there. Empty after an error.
  std::string required(std::string_view key) const;

  const Value& mapping() const { return mapping_; }

 private:
  void handle_unknown(const TreeNode& key, const TreeNode& value);
  /// Reports it and returns true if the key, or one under it, reads like a restriction.
  bool refuse_restriction(const TreeNode& key, const TreeNode& value) const;

  Value mapping_;
  const Shape* shape_;
  absl::InlinedVector<Value, 8> fields_;
};

}  // namespace tilegate::policy_file
