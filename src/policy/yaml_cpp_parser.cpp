#include <fmt/format.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <istream>

#include "policy/lookahead.hpp"
#include "policy/tree_builder.hpp"
#include "policy/yaml_parsers.hpp"

namespace tilegate::policy_file {
namespace {

static_assert(YAML::NullAnchor == TreeBuilder::kNoAnchor);

class YamlCppEvents final : public YAML::EventHandler {
 public:
  YamlCppEvents(TreeBuilder& builder, BoundedLookahead& input) : builder_(builder), input_(input) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.add_null(reach(mark), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    builder_.add_text(reach(mark), tag, anchor, text);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.add_alias(reach(mark), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    builder_.open(TreeNode::Kind::list, reach(mark), anchor, style == YAML::EmitterStyle::Flow);
  }
  void OnSequenceEnd() override { builder_.close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    builder_.open(TreeNode::Kind::mapping, reach(mark), anchor, style == YAML::EmitterStyle::Flow);
  }
  void OnMapEnd() override { builder_.close(); }

 private:
  TreeBuilder::Mark reach(const YAML::Mark& mark) {
    input_.note_progress();
    return {mark.line, mark.column};
  }

  TreeBuilder& builder_;
  BoundedLookahead& input_;
};

void report_syntax(const YAML::Exception& failure, const TreeBuilder& builder,
                   std::string_view text, Report& report) {
  if (failure.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    report.error(builder.last_read(), "a quote that opens after this point is never closed",
                 "close it");
    return;
  }
  const YAML::Mark& mark = failure.mark;
  const Origin origin = mark.is_null() ? builder.last_read() : builder.at({mark.line, mark.column});
  // What follows a colon is a piece of the input.
  const std::string message = failure.msg.substr(0, failure.msg.find(':'));
  report.error(origin, "not valid YAML: " + message, syntax_remedy(message, text, origin.line));
}

}  // namespace

void parse_with_yaml_cpp(const PreparedText& prepared, Document& document, std::size_t most_values,
                         Report& report) {
  TreeBuilder builder(prepared, document, most_values, report);
  BoundedLookahead lookahead(prepared.text);
  YamlCppEvents events(builder, lookahead);
  try {
    std::istream input(&lookahead);
    YAML::Parser parser(input);
    // After some stray characters the parser yields empty documents for ever.
    for (int documents = 0; parser.HandleNextDocument(events); ++documents) {
      if (documents == 8) throw YAML::ParserException(YAML::Mark::null_mark(), "stray characters");
    }
    builder.finish();
  } catch (const YAML::Exception& failure) {
    report_syntax(failure, builder, prepared.text, report);
  } catch (const BoundedLookahead::Exceeded&) {
    report.error(
        builder.last_read(),
        fmt::format("what follows here has more than {} brackets, commas and colons in one piece",
                    BoundedLookahead::kMaxSigns),
        "check the brackets; begin a long list on its key's line, or write it with `-`");
  } catch (const TreeBuilder::Abandoned&) {
    document.root = nullptr;
  }
}

}  // namespace tilegate::policy_file
