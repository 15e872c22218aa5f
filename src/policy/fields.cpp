#include "policy/fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <numeric>
#include <optional>

#include "policy/key_words.hpp"
#include "policy/restrictions.hpp"

namespace tilegate::policy_file {
namespace {

constexpr std::size_t kNearMiss = 2;
constexpr std::size_t kLongestCompared = 40;

/// Levenshtein's distance. `known` is at most `kLongestCompared` long.
std::size_t edits_between(std::string_view written, std::string_view known) {
  std::array<std::size_t, kLongestCompared + 1> row{};
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : written) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i <= known.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == known[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row[known.size()];
}

struct Nearest {
  std::string_view key;
  std::size_t edits = SIZE_MAX;
};

Nearest nearest_key(std::string_view written, const Keys& keys) {
  const std::string word = folded(written.substr(0, kLongestCompared));
  Nearest nearest;
  for (const std::string_view key : keys) {
    const std::size_t edits = edits_between(word, key);
    if (edits < nearest.edits) nearest = {key, edits};
  }
  return nearest;
}

bool is_ignored(std::string_view key, const Shape& shape) {
  return std::any_of(shape.ignored.begin(), shape.ignored.end(), [&](std::string_view pattern) {
    const std::size_t star = pattern.find('*');
    return key.substr(0, star) == pattern.substr(0, star);
  });
}

bool lists_key(const Keys& keys, std::string_view key) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

}  // namespace

Keys operator+(Keys first, const Keys& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Fields::Fields(const Value& mapping, const Shape& shape) : mapping_(mapping), shape_(&shape) {
  if (!mapping.present()) return;
  if (!mapping.is(TreeNode::Kind::mapping)) {
    mapping.expect(TreeNode::Kind::mapping,
                   fmt::format("write {} as keys and values, such as `{}: ...`", shape.what,
                               shape.keys.front()));
    return;
  }
  const std::vector<const TreeNode*>& children = mapping.node()->children;
  std::vector<std::size_t> unknown;
  for (std::size_t i = 0; i < children.size(); i += 2) {
    const std::string& key = children[i]->text;
    if (lists_key(shape.keys, key)) {
      fields_.push_back(mapping.child(key, children[i + 1], children[i]));
    } else if (!is_ignored(key, shape)) {
      unknown.push_back(i);
    }
  }
  for (const std::size_t i : unknown) handle_unknown(*children[i], *children[i + 1]);
}

void Fields::handle_unknown(const TreeNode& key, const TreeNode& value) {
  const Value place = mapping_.child(key.text, &key);
  const std::string cause = fmt::format("{} has no key {}", shape_->what, quote_key(key.text));
  const bool bare = value.kind == TreeNode::Kind::null;
  const std::string_view before_colon = std::string_view(key.text).substr(0, key.text.find(':'));
  const Nearest nearest = nearest_key(key.text, shape_->keys);
  const auto misplaced =
      std::find_if(shape_->misplaced.begin(), shape_->misplaced.end(),
                   [&](const Misplaced& each) { return lists_key(each.keys, before_colon); });

  const bool is_slip = nearest.edits <= kNearMiss && !lists_key(shape_->without_slips, nearest.key);
  // `ip` is near `id`, but so is every short word. `inactive` is near `is_active`, its opposite.
  const bool is_likely_slip =
      is_slip && nearest.key.size() > kNearMiss && (topics_of(key.text) & topic::kOff) == 0;

  if (misplaced != shape_->misplaced.end()) {
    place.error(cause, std::string(misplaced->remedy));
  } else if (bare && lists_key(shape_->keys, before_colon)) {
    place.error(cause, "put a space after the colon");
  } else if (bare && parse_number(key.text)) {
    place.error(cause, "write numbers without commas, like 0.5 or 1_000_000");
  } else if (!is_likely_slip && refuse_restriction(key, value)) {
    return;
  } else if (is_slip) {
    place.error(cause, fmt::format("did you mean `{}`?", nearest.key));
    if (!(*this)[nearest.key].written())
      fields_.push_back(mapping_.child(nearest.key, &value, &key));
  } else if (shape_->others != OtherKeys::refuse) {
    mapping_.report().skip(place.origin(), quote_key(key.text), bare);
  } else {
    place.error(cause, fmt::format("the nearest is `{}`, and its keys are {}", nearest.key,
                                   fmt::join(shape_->keys, ", ")));
  }
}

bool Fields::refuse_restriction(const TreeNode& key, const TreeNode& value) const {
  if (shape_->how_to_disable.empty()) return false;
  const std::optional<Restriction> found = shape_->others == OtherKeys::skip_sections
                                               ? find_restriction_in_section(key, value)
                                               : find_restriction(*mapping_.node(), key, value);
  if (!found) return false;
  const std::string subject = found->key == &key ? "it" : quote_key(found->key->text) + " under it";
  mapping_.child(key.text, found->key)
      .error(fmt::format("{} has no key {}: {} reads like a restriction, but tilegate does not "
                         "enforce it",
                         shape_->what, quote_key(key.text), subject),
             std::string(found->remedy(shape_->how_to_disable)));
  return true;
}

Value Fields::operator[](std::string_view key) const {
  assert(lists_key(shape_->keys, key));
  for (const Value& field : fields_) {
    if (field.name() == key) return field;
  }
  return mapping_.child(key, nullptr);
}

Value Fields::first_of(const Keys& keys) const {
  for (const Value& field : fields_) {
    if (field.present() && lists_key(keys, field.name())) return field;
  }
  return mapping_.child({}, nullptr);
}

std::string Fields::required(std::string_view key) const {
  const Value value = (*this)[key];
  if (!value.empty()) return value.text().value_or("");
  if (mapping_.is(TreeNode::Kind::mapping)) {
    value.error(fmt::format("{} has no `{}`", shape_->what, key), "give it one");
  }
  return {};
}

}  // namespace tilegate::policy_file
