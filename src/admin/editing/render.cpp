#include "admin/editing/render.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <utility>

#include "admin/error.hpp"

namespace tilegate::admin {
namespace {

/// A character that YAML takes for a line break or refuses, and how many bytes it has in UTF-8.
struct Unprintable {
  unsigned code = 0;
  std::size_t size = 0;  // 0 if the character is printable.
};

Unprintable unprintable_at(std::string_view text, std::size_t at) {
  const auto byte = [&](std::size_t i) -> unsigned {
    return at + i < text.size() ? static_cast<unsigned char>(text[at + i]) : 0U;
  };
  const unsigned first = byte(0);
  if (first < 0x20 || first == 0x7F) return {first, 1};
  if (first == 0xC2 && byte(1) < 0xA0) return {byte(1), 2};
  if (first != 0xE2 && first != 0xEF) return {};
  const unsigned code = (first & 0xF) << 12 | (byte(1) & 0x3F) << 6 | (byte(2) & 0x3F);
  const bool refused = code == 0x2028 || code == 0x2029 || code == 0xFEFF || code >= 0xFFFE;
  return {code, refused ? 3U : 0U};
}

bool can_be_plain(const std::string& text) {
  if (text.empty() || text.back() == ' ' || text.back() == ':') return false;
  const bool is_negative = text[0] == '-' && text[1] >= '0' && text[1] <= '9';
  if (!is_negative && std::string_view(" -?:,[]{}#&*!|>'\"%@`~").find(text[0]) != text.npos) {
    return false;
  }
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool ends_it =
        (text[at] == ':' && text[at + 1] == ' ') || (text[at] == ' ' && text[at + 1] == '#');
    if (ends_it || unprintable_at(text, at).size > 0) return false;
  }
  return !absl::StartsWith(text, "...") && !absl::EqualsIgnoreCase(text, "null");
}

class YamlWriter {
 public:
  YamlWriter(std::string& text, Document& document) : text_(text), document_(document) {}

  /// Writes from the present column on, and ends the last line.
  const TreeNode* write(const TreeNode& node) {
    const std::size_t indent = column();
    TreeNode& copy = start(node);
    if (node.children.empty()) {
      write_leaf(node, copy);
      end_line();
      return &copy;
    }
    copy.children.reserve(node.children.size());
    const bool is_list = node.kind == TreeNode::Kind::list;
    for (std::size_t i = 0; i < node.children.size(); i += is_list ? 1 : 2) {
      if (i > 0) text_.append(indent, ' ');
      if (is_list) {
        text_ += "- ";
      } else {
        copy.children.push_back(write_key(*node.children[i], *node.children[i + 1]));
      }
      copy.children.push_back(write(*node.children[is_list ? i : i + 1]));
    }
    return &copy;
  }

 private:
  std::size_t column() const { return text_.size() - line_start_; }

  void end_line() {
    text_ += '\n';
    line_start_ = text_.size();
    ++line_;
  }

  TreeNode& start(const TreeNode& node) {
    document_.values += policy_file::values_in(node.text);
    return document_.nodes.emplace_back(
        TreeNode{node.kind, false, false, line_, static_cast<int>(column()) + 1, node.text, {}});
  }

  /// Moves on to where the value begins.
  const TreeNode* write_key(const TreeNode& key, const TreeNode& value) {
    constexpr std::size_t kLongestKey = 1000;  // A parser looks 1,024 characters ahead for a colon.
    const std::size_t indent = column();
    TreeNode& copy = start(key);
    write_leaf(key, copy);
    if (column() - indent > kLongestKey) throw invalid_option("a key has more than 1000 bytes");
    text_ += ':';
    if (value.children.empty()) {
      text_ += ' ';
    } else {
      end_line();
      text_.append(indent + 2, ' ');
    }
    return &copy;
  }

  void write_leaf(const TreeNode& node, TreeNode& copy) {
    if (node.kind == TreeNode::Kind::null) {
      text_ += "null";
    } else if (node.kind != TreeNode::Kind::text) {
      text_ += node.kind == TreeNode::Kind::list ? "[]" : "{}";
    } else if (node.is_plain && can_be_plain(node.text)) {
      copy.is_plain = true;
      text_ += node.text;
    } else {
      write_quoted(node.text);
    }
  }

  void write_quoted(std::string_view value) {
    text_ += '"';
    for (std::size_t at = 0; at < value.size();) {
      if (const auto [code, size] = unprintable_at(value, at); size > 0) {
        text_ += code == '\n' ? "\\n" : fmt::format("\\u{:04X}", code);
        at += size;
        continue;
      }
      if (value[at] == '"' || value[at] == '\\') text_ += '\\';
      text_ += value[at++];
    }
    text_ += '"';
  }

  std::string& text_;
  Document& document_;
  std::size_t line_start_ = 0;
  int line_ = 1;
};

std::shared_ptr<Document> named_document(const std::string& file_name) {
  auto document = std::make_shared<Document>();
  document->file = std::make_shared<const std::string>(file_name);
  return document;
}

}  // namespace

FileContent render_yaml(const TreeNode& root, const std::string& file_name) {
  std::shared_ptr<Document> document = named_document(file_name);
  std::string text;
  document->root = YamlWriter(text, *document).write(root);
  document->bytes = text.size();
  return {std::move(text), std::move(document)};
}

FileContent parse_content(std::string text, const std::string& file_name) {
  std::shared_ptr<Document> document = named_document(file_name);
  policy_file::Report report;
  policy_file::parse_document(text, *document, policy_file::kMaxValues, report);
  require(std::move(report).finish().status());
  return {std::move(text), std::move(document)};
}

}  // namespace tilegate::admin
