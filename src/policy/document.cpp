#include "policy/document.hpp"

#include "policy/yaml_parsers.hpp"

namespace tilegate::policy_file {

std::string_view TreeNode::text_under(std::string_view key) const {
  for (std::size_t i = 0; kind == Kind::mapping && i < children.size(); i += 2) {
    if (children[i]->text == key) return children[i + 1]->text;
  }
  return {};
}

void parse_document(std::string_view source, Document& document, std::size_t most_values,
                    Report& report) {
  document.bytes = source.size();
  const PreparedText prepared = prepare_for_parser(source);
#ifdef TILEGATE_WITH_LIBYAML
  if (parse_with_libyaml(prepared, document, most_values, report)) return;
#endif
  parse_with_yaml_cpp(prepared, document, most_values, report);
}

}  // namespace tilegate::policy_file
