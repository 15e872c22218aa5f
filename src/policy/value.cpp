#include "policy/value.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tilegate::policy_file {
namespace {

std::string_view describe(TreeNode::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"empty", "a single value", "a list",
                                                      "a mapping"};
  return kNames[static_cast<std::size_t>(kind)];
}

/// `50.000` is fifty to some and fifty thousand to others.
bool may_group_thousands(std::string_view text) {
  const std::size_t point = text.find('.');
  return point <= 3 && text.size() == point + 4 && text[0] != '0' &&
         text.find_first_of("eE") == text.npos;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  std::string digits(text);
  digits.erase(std::remove(digits.begin(), digits.end(), '_'), digits.end());
  double number = 0;
  if (!absl::SimpleAtod(digits, &number) || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string folded(std::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

Value Value::child(std::string_view name, const TreeNode* node, const TreeNode* key) const {
  Value value = *this;
  value.name_ = name;
  value.node_ = node;
  value.place_ = key != nullptr ? key : node;
  if (value.place_ == nullptr) value.place_ = written() ? node_ : place_;
  return value;
}

Origin Value::origin() const {
  return written() ? Origin{document_->file, node_->line, node_->column} : key_origin();
}

Origin Value::key_origin() const { return {document_->file, place_->line, place_->column}; }

void Value::error(std::string cause, std::string remedy) const {
  report_->error(origin(), std::move(cause), std::move(remedy));
}

void Value::reject(std::string_view expected, std::string remedy) const {
  error(fmt::format("`{}` is {}, which is not {}", name_, quote(node_->text), expected),
        std::move(remedy));
}

bool Value::expect(TreeNode::Kind kind, std::string_view remedy) const {
  if (present() && !is(kind)) {
    error(fmt::format("`{}` has {} where {} belongs", name_, describe(node_->kind), describe(kind)),
          std::string(remedy));
  }
  return is(kind);
}

std::optional<std::string> Value::text() const {
  if (!expect(TreeNode::Kind::text, "give one value, in quotes if it starts with { or ["))
    return {};
  return node_->text;
}

std::optional<bool> Value::flag() const {
  const std::optional<std::string> written = text();
  if (!written) return std::nullopt;
  const std::string word = folded(*written);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  reject("true or false", "write `true` or `false`");
  return std::nullopt;
}

std::optional<double> Value::any_number() const {
  const std::optional<std::string> written = text();
  if (!written) return std::nullopt;
  const std::optional<double> number = parse_number(*written);
  if (!number) reject("a number", "write it like 0.5, 2500, 1_000_000 or 1e6");
  return number;
}

std::optional<double> Value::number(double least, double most) const {
  const std::optional<double> number = any_number();
  if (!number || (least <= *number && *number <= most)) return number;
  error(fmt::format("`{}` is {}, which is out of range", name_, quote(node_->text)),
        fmt::format("give a number from {} to {}", least, most));
  return std::nullopt;
}

std::optional<double> Value::positive_number() const {
  const std::optional<double> number = any_number();
  if (!number || *number > 0) return number;
  reject("above zero", "give a positive number");
  return std::nullopt;
}

std::optional<Units> Value::whole(Units least, Units most) const {
  // A double holds every whole number up to `kMaxUnits` exactly.
  const std::optional<double> read = number(static_cast<double>(least), static_cast<double>(most));
  if (!read) return std::nullopt;
  if (may_group_thousands(node_->text) || *read != std::floor(*read)) {
    reject("a whole number", "drop the fraction, and group thousands as in 50_000");
    return std::nullopt;
  }
  return static_cast<Units>(*read);
}

std::optional<std::size_t> Value::index_in(absl::Span<const std::string_view> names) const {
  const std::optional<std::string> written = text();
  if (!written) return std::nullopt;
  const std::string word = folded(*written);
  const auto joiner = [](char c) { return c == '-' || c == '_'; };
  const auto same = [&](char a, char b) { return a == b || (joiner(a) && joiner(b)); };
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (std::equal(word.begin(), word.end(), names[i].begin(), names[i].end(), same)) return i;
  }
  reject("known", fmt::format("use one of {}", fmt::join(names, ", ")));
  return std::nullopt;
}

std::vector<Value> Value::items() const {
  if (!present()) return {};
  if (!is(TreeNode::Kind::list)) return {*this};
  std::vector<Value> items;
  items.reserve(node_->children.size());
  for (const TreeNode* item : node_->children) {
    if (item->kind != TreeNode::Kind::null) items.push_back(child(name_, item));
  }
  return items;
}

std::vector<std::string> Value::texts() const {
  std::vector<std::string> texts;
  for (const Value& item : items()) {
    if (std::optional<std::string> read = item.text()) texts.push_back(std::move(*read));
  }
  return texts;
}

std::vector<std::pair<Value, Value>> Value::entries(std::string_view remedy) const {
  std::vector<std::pair<Value, Value>> entries;
  if (empty() || !expect(TreeNode::Kind::mapping, remedy)) return entries;
  for (std::size_t i = 0; i < node_->children.size(); i += 2) {
    const TreeNode* key = node_->children[i];
    entries.emplace_back(child(name_, key), child(name_, node_->children[i + 1], key));
  }
  return entries;
}

}  // namespace tilegate::policy_file
