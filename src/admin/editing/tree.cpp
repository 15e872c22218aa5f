#include "admin/editing/tree.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "admin/error.hpp"
#include "policy/value.hpp"
#include "tilegate/cost/detail/crs_code.hpp"

namespace tilegate::admin {
namespace {

using NodeKind = TreeNode::Kind;

bool holds_names(std::string_view key) {
  return detail::is_one_of(
      key, {"name", "id", "username", "description", "quota_tier", "default_tier", "members",
            "domain", "domains", "pool", "sha256", "api_key_sha256"});
}

bool holds_secret(std::string_view key) {
  const std::string word = policy_file::folded(key);
  return absl::StrContains(word, "passw") || absl::StrContains(word, "secret") ||
         absl::EndsWith(word, "token") || absl::EndsWith(word, "key");
}

Json plain_json(const std::string& text) {
  const std::string word = policy_file::folded(text);
  if (word == "true" || word == "false") return word == "true";
  const bool has_leading_zero = word.size() > 1 && word[0] == '0' && word[1] != '.';
  if (has_leading_zero || word.find_first_not_of("0123456789_.e+-") != word.npos) return text;
  const std::optional<double> number = policy_file::parse_number(word);
  // Past 2^53 a reader of JSON would round it.
  if (!number || std::abs(*number) > 9e15) return text;
  return *number == std::floor(*number) ? Json(static_cast<std::int64_t>(*number)) : Json(*number);
}

Json shown_text(const TreeNode& node, std::string_view key) {
  if (holds_secret(key)) return kHiddenValue;
  return node.is_plain && !holds_names(key) ? plain_json(node.text) : Json(node.text);
}

Json stored_text(const TreeNode& node, std::string_view /*key*/) {
  const Json literal = Json::parse(node.text, nullptr, /*allow_exceptions=*/false);
  const bool is_literal = node.is_plain && (literal.is_number() || literal.is_boolean());
  return is_literal ? literal : Json(node.text);
}

Json json_of(const TreeNode& node, std::string_view key, decltype(shown_text)* text_of) {
  if (node.kind == NodeKind::null) return nullptr;
  if (node.kind == NodeKind::text) return text_of(node, key);
  if (node.kind == NodeKind::list) {
    Json list = Json::array();
    for (const TreeNode* item : node.children) list.push_back(json_of(*item, key, text_of));
    return list;
  }
  Json object = Json::object();
  for (std::size_t i = 0; i < node.children.size(); i += 2) {
    const std::string& name = node.children[i]->text;
    object[name] = json_of(*node.children[i + 1], name, text_of);
  }
  return object;
}

}  // namespace

const TreeNode* member_of(const TreeNode* mapping, std::string_view key) {
  if (mapping == nullptr || mapping->kind != NodeKind::mapping) return nullptr;
  for (std::size_t i = 0; i < mapping->children.size(); i += 2) {
    if (mapping->children[i]->text == key) return mapping->children[i + 1];
  }
  return nullptr;
}

const std::vector<const TreeNode*>& items_under(const TreeNode* mapping, std::string_view key) {
  static const std::vector<const TreeNode*> kNone;
  const TreeNode* list = member_of(mapping, key);
  return list != nullptr && list->kind == NodeKind::list ? list->children : kNone;
}

bool same_tree(const TreeNode* a, const TreeNode* b) {
  if (a == b || a == nullptr || b == nullptr) return a == b;
  return a->kind == b->kind && a->text == b->text &&
         std::equal(a->children.begin(), a->children.end(), b->children.begin(), b->children.end(),
                    same_tree);
}

Json tree_json(const TreeNode& node, std::string_view key) {
  return json_of(node, key, shown_text);
}

Json stored_json(const TreeNode& node) { return json_of(node, {}, stored_text); }

std::optional<std::string> pointer_to(const TreeNode& node, const Origin& origin) {
  if (node.line == origin.line && node.column == origin.column) return "";
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const std::optional<std::string> rest = pointer_to(*node.children[i], origin);
    if (!rest) continue;
    const std::string step =
        node.kind == NodeKind::list ? std::to_string(i) : node.children[i - i % 2]->text;
    return (Json::json_pointer() / step).to_string() + *rest;
  }
  return std::nullopt;
}

TreeNode& Draft::make(NodeKind kind) {
  TreeNode& node = nodes_.emplace_back();
  node.kind = kind;
  return node;
}

const TreeNode* Draft::text(std::string value, bool is_plain) {
  TreeNode& node = make(NodeKind::text);
  node.text = std::move(value);
  node.is_plain = is_plain;
  return &node;
}

/// Leaves the quotes out only where no reader of YAML would take it for anything but text.
const TreeNode* Draft::word(const std::string& value) {
  const bool is_word =
      absl::ascii_isalpha(static_cast<unsigned char>(value[0])) &&
      !detail::is_one_of(policy_file::folded(value),
                         {"y", "n", "yes", "no", "on", "off", "true", "false", "null"});
  return text(value, is_word);
}

const TreeNode* Draft::from_json(const Json& json, const TreeNode* old, std::string_view key) {
  if (json.is_array()) return list_from(json, old, key);
  if (json.is_object()) return mapping_from(json, old);
  if (old != nullptr && old->children.empty() && tree_json(*old, key) == json) return old;
  if (json.is_null()) return &make(NodeKind::null);
  return json.is_string() ? word(json.get_ref<const std::string&>()) : text(json.dump(), true);
}

const TreeNode* Draft::list_from(const Json& json, const TreeNode* old, std::string_view key) {
  TreeNode& list = make(NodeKind::list);
  const std::size_t known =
      old != nullptr && old->kind == NodeKind::list ? old->children.size() : 0;
  for (const Json& item : json) {
    const std::size_t index = list.children.size();
    const TreeNode* former = index < known ? old->children[index] : nullptr;
    for (std::size_t i = 0; i < known && item.contains("name"); ++i) {
      if (item["name"] == old->children[i]->text_under("name")) former = old->children[i];
    }
    list.children.push_back(from_json(item, former, key));
  }
  return &list;
}

const TreeNode* Draft::mapping_from(const Json& json, const TreeNode* old) {
  if (json.contains("<<")) throw invalid_option("`<<` cannot be a key");
  TreeNode& mapping = make(NodeKind::mapping);
  const auto add = [&](const TreeNode* key) {
    const TreeNode* value = from_json(json[key->text], member_of(old, key->text), key->text);
    mapping.children.insert(mapping.children.end(), {key, value});
  };
  if (old != nullptr && old->kind == NodeKind::mapping) {
    for (std::size_t i = 0; i < old->children.size(); i += 2) {
      if (json.contains(old->children[i]->text)) add(old->children[i]);
    }
  }
  if (json.contains("name") && member_of(old, "name") == nullptr) add(word("name"));
  for (const auto& each : json.items()) {
    if (each.key() != "name" && member_of(old, each.key()) == nullptr) add(word(each.key()));
  }
  return &mapping;
}

const TreeNode* Draft::with_entry(const TreeNode& mapping, std::string_view key,
                                  std::string_view name, const TreeNode* entry) {
  TreeNode& list = make(NodeKind::list);
  std::vector<const TreeNode*>& items = list.children = items_under(&mapping, key);
  const auto place = std::find_if(items.begin(), items.end(), [&](const TreeNode* item) {
    return item->text_under("name") == name;
  });
  if (place == items.end()) {
    if (entry != nullptr) items.push_back(entry);
  } else if (entry != nullptr) {
    *place = entry;
  } else {
    items.erase(place);
  }

  TreeNode& copy = make(NodeKind::mapping);
  copy.children = mapping.children;
  for (std::size_t i = 0; i < copy.children.size(); i += 2) {
    if (copy.children[i]->text != key) continue;
    copy.children[i + 1] = &list;
    return &copy;
  }
  copy.children.insert(copy.children.end(), {word(std::string(key)), &list});
  return &copy;
}

}  // namespace tilegate::admin
