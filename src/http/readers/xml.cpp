#include "http/readers/xml.hpp"

#include <fmt/format.h>

#include <utility>

namespace tilegate::http::readers {
namespace {

/// Stops at the first node that is not allowed. pugixml neither parses nor walks by recursion.
class XmlInspector final : public pugi::xml_tree_walker {
 public:
  bool for_each(XmlNode& node) override {
    has_doctype = node.type() == pugi::node_doctype;
    return !has_doctype && (depth() < kMaxXmlDepth || node.type() != pugi::node_element);
  }

  bool has_doctype = false;
};

}  // namespace

bool parse_xml(Source& source, std::string_view name, std::string_view text,
               pugi::xml_document& document) {
  const pugi::xml_parse_result parsed = document.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_doctype | pugi::parse_fragment,
      pugi::encoding_auto);
  if (!parsed) {
    source.refuse(name, fmt::format("is not well-formed XML: {} at byte {}", parsed.description(),
                                    parsed.offset));
    return false;
  }
  XmlInspector inspector;
  if (document.traverse(inspector)) return true;
  source.refuse(name, inspector.has_doctype
                          ? "has a DOCTYPE, which is not allowed"
                          : fmt::format("nests more than {} elements deep", kMaxXmlDepth));
  return false;
}

std::string_view local_name(XmlNode element) { return detail::without_prefix(element.name()); }

bool is_element(XmlNode element, std::string_view name) {
  return equals_ignoring_case(local_name(element), name);
}

XmlNodes child_elements(XmlNode parent) {
  XmlNodes elements;
  for (const XmlNode child : parent) {
    if (child.type() == pugi::node_element) elements.push_back(child);
  }
  return elements;
}

XmlNodes elements_at(XmlNode parent, std::string_view path) {
  XmlNodes level = {parent};
  for (const std::string_view step : split(path, "/")) {
    XmlNodes next;
    for (const XmlNode element : level) {
      for (const XmlNode child : element) {
        if (is_element(child, step)) next.push_back(child);
      }
    }
    level = std::move(next);
  }
  return level;
}

std::string_view element_text(Source& source, XmlNode element) {
  if (element.first_child() != element.last_child()) {
    source.refuse(local_name(element), "must hold one piece of text");
  }
  return detail::trim(element.child_value());
}

std::string_view text_at(Source& source, XmlNode parent, std::string_view path) {
  const XmlNodes elements = elements_at(parent, path);
  if (elements.empty()) return {};
  const std::string_view agreed = element_text(source, elements.front());
  for (const XmlNode element : elements) {
    if (element_text(source, element) != agreed) {
      source.refuse(local_name(element), "is given twice, with different values");
    }
  }
  return agreed;
}

std::string_view attribute_text(Source& source, XmlNode element, std::string_view name) {
  std::optional<std::string_view> agreed;
  for (const pugi::xml_attribute attribute : element.attributes()) {
    const std::string_view full_name = attribute.name();
    if (!equals_ignoring_case(detail::without_prefix(full_name), name) ||
        detail::starts_with(full_name, "xmlns:")) {
      continue;
    }
    const std::string_view value = detail::trim(attribute.value());
    if (agreed && *agreed != value) source.refuse(name, "is given twice, with different values");
    agreed = value;
  }
  return agreed.value_or("");
}

}  // namespace tilegate::http::readers
