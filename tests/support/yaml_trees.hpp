#pragma once

// What each of the two YAML parsers makes of a text, in a form that can be compared.

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "policy/yaml_parsers.hpp"

namespace tilegate::test {

class YamlTrees {
 public:
  /// `text` must outlive it.
  explicit YamlTrees(std::string_view text)
      : prepared_(policy_file::prepare_for_parser(text)),
        // libyaml counts columns in characters, and yaml-cpp in bytes.
        has_columns_(
            std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; })) {}

  std::string by_yaml_cpp() const {
    Parse parse;
    policy_file::parse_with_yaml_cpp(prepared_, parse.document, kMostValues, parse.report);
    return describe(std::move(parse));
  }

  /// None if it leaves the text to yaml-cpp.
  std::optional<std::string> by_libyaml() const {
    Parse parse;
    if (!policy_file::parse_with_libyaml(prepared_, parse.document, kMostValues, parse.report)) {
      return std::nullopt;
    }
    return describe(std::move(parse));
  }

  /// libyaml may accept more, since yaml-cpp refuses some valid YAML.
  bool agree() const {
    const std::optional<std::string> quick = by_libyaml();
    return !quick || *quick == by_yaml_cpp() || by_yaml_cpp() == kRefused;
  }

 private:
  static constexpr const char* kRefused = "refused";
  static constexpr std::size_t kMostValues = 10'000;

  struct Parse {
    policy_file::Document document = {std::make_shared<const std::string>("policy.yaml")};
    policy_file::Report report;
  };

  std::string describe(Parse parse) const {
    return parse.report.errors() > 0 ? kRefused : describe(*parse.document.root);
  }

  std::string describe(const policy_file::TreeNode& node) const {
    if (node.kind == policy_file::TreeNode::Kind::null) return "null";
    std::string text =
        fmt::format("({} at {}:{} {} {}:{}", static_cast<int>(node.kind), node.line,
                    has_columns_ ? node.column : 0, node.is_plain, node.text.size(), node.text);
    for (const policy_file::TreeNode* child : node.children) text += " " + describe(*child);
    return text + ")";
  }

  policy_file::PreparedText prepared_;
  bool has_columns_;
};

}  // namespace tilegate::test
