#pragma once

// Reading XML that nobody vouches for. Names match by their local part, in any letter case.

#include <absl/container/inlined_vector.h>

#include <pugixml.hpp>
#include <string_view>

#include "protocols/source.hpp"

namespace tilegate::protocols {

using XmlNode = pugi::xml_node;
using XmlNodes = absl::InlinedVector<XmlNode, 4>;

inline constexpr int kMaxXmlDepth = 64;

/// Parses the XML of the parameter `name`, or of the body. Refuses the reading and returns false if
/// it is malformed, nests too deep, has too many nodes or has a DOCTYPE, the only place for
/// entities. It may have several roots.
bool parse_xml(Source& source, std::string_view name, std::string_view text,
               pugi::xml_document& document);

/// Parses the first thousand tags and attributes, or as many of them as are well-formed.
void parse_xml_start(Source& source, std::string_view text, pugi::xml_document& document);

std::string_view local_name(XmlNode element);
bool is_element(XmlNode element, std::string_view name);

XmlNodes child_elements(XmlNode parent);

/// The elements at a path such as `Output/Size/Width` below `parent`.
XmlNodes elements_at(Source& source, XmlNode parent, std::string_view path);

/// An element's trimmed text. Refuses one that comments or CDATA cut into pieces, because servers
/// differ on which pieces count.
std::string_view element_text(Source& source, XmlNode element);

/// The text of the elements at `path`, which must agree.
std::string_view text_at(Source& source, XmlNode parent, std::string_view path);

/// The value of the attributes of that name, which must agree.
std::string_view attribute_text(Source& source, XmlNode element, std::string_view name);

}  // namespace tilegate::protocols
