#include "policy/document.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <istream>
#include <utility>

#include "policy/lookahead.hpp"
#include "policy/yaml_text.hpp"

namespace tilegate::policy_file {
namespace {

/// Ends the parse. The parser offers no other way to stop it.
struct Abandoned : std::exception {};

class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(const PreparedText& prepared, Document& document, std::size_t& values_left,
              Report& report)
      : document_(document),
        values_left_(values_left),
        report_(report),
        tabbed_lines_(tabbed_lines(prepared.text)),
        shifted_line_(prepared.shifted_line),
        input_(prepared.text) {}

  std::streambuf& input() { return input_; }
  const TreeNode* root() const {
    return root_ != nullptr ? root_ : &document_.nodes.emplace_back();
  }
  Origin last_read() const { return at(last_mark_); }
  Origin at(const YAML::Mark& mark) const {
    return {document_.file, mark.line + 1, column_of(mark)};
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (open_.empty()) return;  // An empty document, such as follows a last `---`.
    // The mark of an empty value is that of whatever comes next.
    complete({&make(TreeNode::Kind::null, awaits_value() ? last_mark_ : mark)}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    TreeNode& node = make(TreeNode::Kind::text, mark);
    // The parser takes a tab for no indentation at all, and would move the key to another level.
    if (!open_.empty() && !open_.back().in_brackets &&
        std::binary_search(tabbed_lines_.begin(), tabbed_lines_.end(), mark.line)) {
      abandon(mark, "this line is indented with a tab", "indent with spaces, not tabs");
    }
    if (!is_utf8(text)) abandon(mark, "this text is not UTF-8", "save the file as UTF-8");
    if (tag.size() > 1 && tag[0] == '!') {
      abandon(mark, "YAML tags such as `!env` and `!include` have no meaning here",
              "write the value itself, or list other files under `include`");
    }
    node.text = text;
    node.is_plain = tag == "?";
    spend(values_in(text) - 1, mark);
    complete({&node, values_in(text)}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      abandon(mark, "this alias stands inside its own anchor", "refer to something that has ended");
    }
    spend(found->second.values, mark);
    found->second.node->is_aliased = true;
    complete(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(TreeNode::Kind::list, mark, anchor, style);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(TreeNode::Kind::mapping, mark, anchor, style);
  }
  void OnMapEnd() override {
    resolve_keys(*open_.back().node);
    close();
  }

 private:
  /// A finished node, and how many values it stands for.
  struct Subtree {
    TreeNode* node = nullptr;
    std::size_t values = 1;
  };
  struct Open {
    TreeNode* node;
    YAML::anchor_t anchor;
    std::size_t values;
    bool in_brackets;
  };
  using KeyIndex = absl::flat_hash_map<std::string_view, const TreeNode*>;

  int column_of(const YAML::Mark& mark) const {
    const int shift = mark.line == shifted_line_ ? static_cast<int>(kDocumentStart.size()) : 0;
    return std::max(mark.column - shift, 0) + 1;
  }

  [[noreturn]] void abandon(const YAML::Mark& mark, std::string cause, std::string remedy) {
    report_.error(at(mark), std::move(cause), std::move(remedy));
    throw Abandoned();
  }

  void error(const TreeNode& node, std::string cause, std::string remedy) {
    report_.error({document_.file, node.line, node.column}, std::move(cause), std::move(remedy));
  }

  bool awaits_value() const {
    const TreeNode& parent = *open_.back().node;
    return parent.kind == TreeNode::Kind::mapping && parent.children.size() % 2 == 1;
  }

  void spend(std::size_t values, const YAML::Mark& mark) {
    if (values > values_left_) {
      abandon(mark, fmt::format("with its aliases the policy has more than {} values", kMaxValues),
              "put shared rules in a tier, and refer to it by name");
    }
    values_left_ -= values;
    document_.values += values;
    input_.note_progress();
  }

  TreeNode& make(TreeNode::Kind kind, const YAML::Mark& mark) {
    if (root_ != nullptr) {
      abandon(mark, "a second YAML document starts here", "remove the `---`, or use `include`");
    }
    spend(1, mark);
    last_mark_ = mark;
    return document_.nodes.emplace_back(
        TreeNode{kind, false, mark.line + 1, column_of(mark), {}, {}});
  }

  void open(TreeNode::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    if (open_.size() == kMaxDepth) {
      abandon(mark, fmt::format("lists and mappings are nested more than {} deep", kMaxDepth),
              "check the brackets and the indentation");
    }
    open_.push_back({&make(kind, mark), anchor, 1, style == YAML::EmitterStyle::Flow});
  }

  void close() {
    const Open closed = open_.back();
    open_.pop_back();
    complete({closed.node, closed.values}, closed.anchor);
  }

  void complete(Subtree subtree, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = subtree;
    if (open_.empty()) {
      root_ = subtree.node;
      return;
    }
    open_.back().node->children.push_back(subtree.node);
    open_.back().values += subtree.values;
  }

  void resolve_keys(TreeNode& mapping) {
    const std::vector<const TreeNode*> written = std::exchange(mapping.children, {});
    mapping.children.reserve(written.size());
    std::vector<const TreeNode*> merged;
    KeyIndex keys;
    for (std::size_t i = 0; i + 1 < written.size(); i += 2) {
      const TreeNode& key = *written[i];
      const TreeNode* value = written[i + 1];
      if (key.kind != TreeNode::Kind::text) {
        error(key, "this key is not text", "put text that starts with { or [ in quotes");
      } else if (key.text == "<<") {
        const auto sources =
            value->kind == TreeNode::Kind::list ? value->children : std::vector{value};
        merged.insert(merged.end(), sources.begin(), sources.end());
      } else if (const auto [first, fresh] = keys.emplace(key.text, &key); !fresh) {
        error(key,
              fmt::format("the key {} is given twice, first on line {}", quote_key(key.text),
                          first->second->line),
              "keep one, or start a new list entry with `-`");
        if (value->kind == TreeNode::Kind::list) report_.mark_incomplete();
      } else {
        mapping.children.insert(mapping.children.end(), {&key, value});
      }
    }
    for (const TreeNode* source : merged) merge(*source, mapping, keys);
  }

  void merge(const TreeNode& source, TreeNode& mapping, KeyIndex& keys) {
    if (source.kind != TreeNode::Kind::mapping) {
      error(mapping, "`<<` takes a mapping or a list of them", "give an alias such as `*base`");
      return;
    }
    for (std::size_t i = 0; i < source.children.size(); i += 2) {
      const TreeNode* key = source.children[i];
      if (!keys.emplace(key->text, key).second) continue;
      mapping.children.insert(mapping.children.end(), {key, source.children[i + 1]});
    }
  }

  Document& document_;
  std::size_t& values_left_;
  Report& report_;
  std::vector<int> tabbed_lines_;
  int shifted_line_;
  BoundedLookahead input_;
  const TreeNode* root_ = nullptr;
  YAML::Mark last_mark_;
  std::vector<Open> open_;
  absl::flat_hash_map<YAML::anchor_t, Subtree> anchors_;
};

void report_syntax(const YAML::Exception& failure, const TreeBuilder& builder,
                   std::string_view text, Report& report) {
  if (failure.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    report.error(builder.last_read(), "a quote that opens after this point is never closed",
                 "close it");
    return;
  }
  const Origin origin = failure.mark.is_null() ? builder.last_read() : builder.at(failure.mark);
  // What follows a colon is a piece of the input.
  const std::string message = failure.msg.substr(0, failure.msg.find(':'));
  report.error(origin, "not valid YAML: " + message, syntax_remedy(message, text, origin.line));
}

}  // namespace

std::string_view TreeNode::text_under(std::string_view key) const {
  for (std::size_t i = 0; kind == Kind::mapping && i < children.size(); i += 2) {
    if (children[i]->text == key) return children[i + 1]->text;
  }
  return {};
}

void parse_document(std::string_view source, Document& document, std::size_t& values_left,
                    Report& report) {
  document.bytes = source.size();
  const PreparedText prepared = prepare_for_parser(source);
  TreeBuilder builder(prepared, document, values_left, report);
  try {
    std::istream input(&builder.input());
    YAML::Parser parser(input);
    // After some stray characters the parser yields empty documents for ever.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == 8) throw YAML::ParserException(YAML::Mark::null_mark(), "stray characters");
    }
    document.root = builder.root();
  } catch (const YAML::Exception& failure) {
    report_syntax(failure, builder, prepared.text, report);
  } catch (const BoundedLookahead::Exceeded&) {
    report.error(
        builder.last_read(),
        fmt::format("what follows here has more than {} brackets, commas and colons in one piece",
                    BoundedLookahead::kMaxSigns),
        "check the brackets; begin a long list on its key's line, or write it with `-`");
  } catch (const Abandoned&) {
    document.root = nullptr;
  }
}

}  // namespace tilegate::policy_file
