#include "cli/init/capabilities.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <cstddef>

#include "admin/input.hpp"
#include "cli/terminal.hpp"
#include "protocols/xml.hpp"

namespace tilegate::cli {
namespace {

using protocols::is_element;
using protocols::XmlNode;
using LayerNames = std::set<std::string>;

constexpr std::size_t kMaxCapabilitiesSize = std::size_t{256} << 20;

/// Empty if the element is no layer, or one that cannot be asked for.
std::string layer_name(XmlNode element) {
  if (!is_element(element, "Layer") && !is_element(element, "FeatureType") &&
      !is_element(element, "CoverageSummary") && !is_element(element, "CoverageOfferingBrief")) {
    return {};
  }
  for (const XmlNode child : protocols::child_elements(element)) {
    if (is_element(child, "Name") || is_element(child, "Identifier") ||
        is_element(child, "CoverageId")) {
      return absl::AsciiStrToLower(absl::StripAsciiWhitespace(child.text().get()));
    }
  }
  return {};
}

/// Adds what is at or below `element`, and returns the layers that it draws.
// NOLINTNEXTLINE(misc-no-recursion): the depth is limited.
LayerNames collect_layers(XmlNode element, int depth, Catalogue& catalogue) {
  if (depth > protocols::kMaxXmlDepth) {
    throw Error(
        fmt::format("the capabilities nest more than {} elements deep", protocols::kMaxXmlDepth));
  }
  LayerNames within;
  for (const XmlNode child : protocols::child_elements(element)) {
    within.merge(collect_layers(child, depth + 1, catalogue));
  }
  const std::string name = layer_name(element);
  if (name.empty()) return within;
  if (within.empty()) within.insert(name);
  // MapServer wraps a layer in a group or a map of the same name.
  if (within == LayerNames{name}) {
    catalogue.layers.insert(name);
  } else {
    catalogue.groups[name].insert(within.begin(), within.end());
  }
  return within;
}

}  // namespace

void Catalogue::read(const std::string& path) {
  admin::Input input(path);
  const std::string text = input.read_all(kMaxCapabilitiesSize);
  // Not `parse_xml`, which is for requests: WMS 1.1 has a DOCTYPE. pugixml expands none of it.
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer(text.data(), text.size()); !parsed) {
    throw Error(fmt::format("'{}' is not XML: {} at byte {}; save the answer to GetCapabilities",
                            input.name(), parsed.description(), parsed.offset));
  }
  const XmlNode root = document.document_element();
  if (!absl::EndsWith(root.name(), "Capabilities")) {
    throw Error(fmt::format("'{}' is no capabilities document, but has the root <{:.60}>",
                            input.name(), root.name()));
  }
  if (collect_layers(root, 0, *this).empty()) {
    throw Error(fmt::format("'{}' names no layer", input.name()));
  }
}

}  // namespace tilegate::cli
