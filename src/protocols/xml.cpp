#include "protocols/xml.hpp"

#include <fmt/format.h>

#include <cstddef>
#include <optional>
#include <utility>

namespace tilegate::protocols {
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

pugi::xml_parse_result load_xml(std::string_view text, pugi::xml_document& document) {
  return document.load_buffer(text.data(), text.size(),
                              pugi::parse_default | pugi::parse_doctype | pugi::parse_fragment,
                              pugi::encoding_auto);
}

/// A node takes 64 bytes and its share of time, however short its text. Real documents spend more
/// than ten bytes on each.
std::size_t max_nodes(std::string_view name, std::size_t size) {
  constexpr std::size_t kLongestInUrl = 65'536;
  constexpr std::size_t kMebibyte = 1'048'576;
  if (name != "body" && size <= kLongestInUrl) return 6'000;
  return 80'000 * ((size + kMebibyte - 1) / kMebibyte);
}

/// Every node has one of these, and they are quicker to count.
std::size_t count_marks(std::string_view text) {
  std::size_t count = 1;
  for (const char c : text) count += static_cast<std::size_t>((c | 3) == '?');  // < = > ?
  return count;
}

/// No fewer than the elements, attributes and pieces of text that a parser would make.
std::size_t count_nodes(std::string_view text) {
  std::size_t count = 0;
  char last = '>';  // But for white space, and the zero bytes of UTF-16.
  for (const char c : text) {
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\0') continue;
    const bool starts_node = last == '<' ? c != '/' : last == '>' ? c != '<' : last == '=';
    count += starts_node ? 1 : 0;
    last = c;
  }
  return count;
}

/// Counts one more node or attribute that a search by name looks at. Readers search an element
/// many times, so this is what bounds their work.
bool may_search(Source& source) {
  std::size_t& left = source.reading().xml_searches_left;
  if (left == 0) {
    if (!source.reading().flaw) {
      source.reading().refuse({}, "The XML has too many elements or attributes side by side.");
    }
    return false;
  }
  --left;
  return true;
}

}  // namespace

void parse_xml_start(Source& source, std::string_view text, pugi::xml_document& document) {
  constexpr std::size_t kTagsAndAttributes = 1000;
  std::size_t size = 0;
  for (std::size_t marks = 0; size < text.size() && marks < kTagsAndAttributes; ++size) {
    if (text[size] == '<' || text[size] == '=') ++marks;
  }
  load_xml(text.substr(0, size), document);  // After an error it keeps what it has parsed.
  source.reading().xml_searches_left += 4 * kTagsAndAttributes;
}

bool parse_xml(Source& source, std::string_view name, std::string_view text,
               pugi::xml_document& document) {
  const std::size_t most = max_nodes(name, text.size());
  if (count_marks(text) > most && count_nodes(text) > most) {
    source.refuse(name, fmt::format("has more than {} elements, attributes and texts", most));
    return false;
  }
  source.reading().xml_searches_left += most;
  source.reading().gml_elements_left += most / 8;
  const pugi::xml_parse_result parsed = load_xml(text, document);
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
  for (XmlNode child = parent.first_child(); !child.empty(); child = child.next_sibling()) {
    if (child.type() == pugi::node_element) elements.push_back(child);
  }
  return elements;
}

XmlNodes elements_at(Source& source, XmlNode parent, std::string_view path) {
  XmlNodes level = {parent};
  while (!path.empty()) {
    const std::string_view step = detail::take_until(path, '/');
    XmlNodes next;
    for (const XmlNode element : level) {
      for (XmlNode child = element.first_child(); !child.empty(); child = child.next_sibling()) {
        if (!may_search(source)) return {};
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
  const XmlNodes elements = elements_at(source, parent, path);
  if (elements.empty()) return {};
  const std::string_view agreed = element_text(source, elements.front());
  for (const XmlNode element : absl::MakeConstSpan(elements).subspan(1)) {
    if (element_text(source, element) != agreed) {
      source.refuse(local_name(element), "is given twice, with different values");
    }
  }
  return agreed;
}

std::string_view attribute_text(Source& source, XmlNode element, std::string_view name) {
  std::optional<std::string_view> agreed;
  for (pugi::xml_attribute attribute = element.first_attribute();
       !attribute.empty() && may_search(source); attribute = attribute.next_attribute()) {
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

}  // namespace tilegate::protocols
