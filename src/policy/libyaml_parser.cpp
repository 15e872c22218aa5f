#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "policy/lookahead.hpp"
#include "policy/tree_builder.hpp"
#include "policy/yaml_parsers.hpp"

namespace tilegate::policy_file {
namespace {

/// Whether it is UTF-16, or has a character that only libyaml takes for a line break or skips.
bool is_read_differently(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::array<std::string_view, 6> kOdd = {"\xFF",         {"\0", 1},      "\xC2\x85",
                                                    "\xE2\x80\xA8", "\xE2\x80\xA9", kByteOrderMark};
  if (text.substr(0, kByteOrderMark.size()) == kByteOrderMark) text.remove_prefix(1);
  return std::any_of(kOdd.begin(), kOdd.end(),
                     [&](std::string_view odd) { return text.find(odd) != text.npos; });
}

/// yaml-cpp has ways of its own with tags, with the end of an anchor's name, with lines that follow
/// an anchor, and with blank lines at the end of a text.
bool is_read_differently(const yaml_event_t& event, std::string_view text) {
  const auto& scalar = event.data.scalar;
  if (scalar.tag != nullptr) return true;
  const bool has_one_line = event.start_mark.line == event.end_mark.line;
  if (scalar.anchor != nullptr &&
      (!has_one_line || text.empty() || text[0] == ':' || text[0] == '?')) {
    return true;
  }
  if (has_one_line) return false;
  const bool is_block =
      scalar.style == YAML_LITERAL_SCALAR_STYLE || scalar.style == YAML_FOLDED_SCALAR_STYLE;
  const std::size_t final_breaks = text.size() - (text.find_last_not_of('\n') + 1);
  return final_breaks > (is_block && text.size() > 1 ? 1 : 0);
}

std::string_view view_of(const yaml_char_t* text) { return reinterpret_cast<const char*>(text); }

class LibyamlEvents {
 public:
  explicit LibyamlEvents(TreeBuilder& builder) : builder_(builder) {}

  /// Returns false if the rest must be left to yaml-cpp.
  bool take(const yaml_event_t& event) {
    const TreeBuilder::Mark mark = {static_cast<int>(event.start_mark.line),
                                    static_cast<int>(event.start_mark.column)};
    // Past this, yaml-cpp may refuse the file, and it does so sooner.
    if (possible_key_depth_ > 0 && ++events_in_possible_key_ > BoundedLookahead::kMaxSigns / 2) {
      return false;
    }
    const bool follows_key = std::exchange(line_of_key_, -1) == mark.line;
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT:
        if (event.data.document_start.implicit == 0) line_of_key_ = mark.line;
        return ++documents_ == 1;
      case YAML_SCALAR_EVENT:
        line_of_key_ = mark.line;
        return add_scalar(event, mark);
      case YAML_ALIAS_EVENT: {
        const auto found = anchors_.find(std::string(view_of(event.data.alias.anchor)));
        if (found != anchors_.end()) builder_.add_alias(mark, found->second);
        return found != anchors_.end();
      }
      case YAML_SEQUENCE_START_EVENT:
        open(TreeNode::Kind::list, mark, event.data.sequence_start.anchor,
             event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE, follows_key);
        return event.data.sequence_start.tag == nullptr;
      case YAML_MAPPING_START_EVENT:
        open(TreeNode::Kind::mapping, mark, event.data.mapping_start.anchor,
             event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE, follows_key);
        return event.data.mapping_start.tag == nullptr;
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        if (depth_-- == possible_key_depth_) possible_key_depth_ = events_in_possible_key_ = 0;
        builder_.close();
        return true;
      default:
        return true;
    }
  }

 private:
  TreeBuilder::Anchor number(const yaml_char_t* anchor) {
    if (anchor == nullptr) return TreeBuilder::kNoAnchor;
    return anchors_[std::string(view_of(anchor))] = ++last_anchor_;
  }

  void open(TreeNode::Kind kind, TreeBuilder::Mark mark, const yaml_char_t* anchor,
            bool in_brackets, bool follows_key) {
    ++depth_;
    if (in_brackets && !follows_key && possible_key_depth_ == 0) possible_key_depth_ = depth_;
    builder_.open(kind, mark, number(anchor), in_brackets);
  }

  bool add_scalar(const yaml_event_t& event, TreeBuilder::Mark mark) {
    const auto& scalar = event.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    if (is_read_differently(event, text)) return false;
    const bool is_plain = scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (is_plain &&
        (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL")) {
      builder_.add_null(mark, number(scalar.anchor));
    } else {
      builder_.add_text(mark, is_plain ? "?" : "!", number(scalar.anchor), text);
    }
    return true;
  }

  TreeBuilder& builder_;
  absl::flat_hash_map<std::string, TreeBuilder::Anchor> anchors_;
  TreeBuilder::Anchor last_anchor_ = 0;
  int documents_ = 0;
  int line_of_key_ = -1;  // Of the last event, if a value may follow that on its line.
  std::size_t depth_ = 0;
  std::size_t possible_key_depth_ = 0;  // Of the outermost bracket that follows no key; 0 for none.
  std::size_t events_in_possible_key_ = 0;
};

bool feed(std::string_view text, TreeBuilder& builder) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return false;
  const absl::Cleanup delete_parser = [&] { yaml_parser_delete(&parser); };
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()),
                               text.size());
  LibyamlEvents events(builder);
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0;) {
    const absl::Cleanup delete_event = [&] { yaml_event_delete(&event); };
    if (event.type == YAML_STREAM_END_EVENT) return true;
    if (!events.take(event)) return false;
  }
  return false;
}

}  // namespace

bool parse_with_libyaml(const PreparedText& prepared, Document& document, std::size_t most_values,
                        Report& report) {
  if (is_read_differently(prepared.text)) return false;
  Report found;
  TreeBuilder builder(prepared, document, most_values, found);
  try {
    if (!feed(prepared.text, builder)) {
      document.nodes.clear();
      document.values = 0;
      return false;
    }
    builder.finish();
  } catch (const TreeBuilder::Abandoned&) {
    document.root = nullptr;
  }
  if (found.incomplete()) report.mark_incomplete();
  const Diagnostics problems = std::move(found).finish();
  for (const Diagnostic& each : problems.all()) report.add(each);
  return true;
}

}  // namespace tilegate::policy_file
