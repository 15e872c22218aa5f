#include "http/exception_report.hpp"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <pugixml.hpp>
#include <sstream>

#include "tilegate/detail/text.hpp"

namespace tilegate::http {
namespace {

enum class ReportStyle : std::uint8_t {
  bare_text,          ///< WMS 1.0.
  without_locator,    ///< WMS 1.1, whose DTD has none.
  service_exception,  ///< WMS 1.3, WFS 1.0 and WCS 1.0.
  ows_common,
};

struct ReportForm {
  OgcService service;
  std::string_view version_prefix;
  ReportStyle style;
  std::string_view report_version;
  std::string_view xml_namespace;
};

constexpr std::string_view kOgc = "http://www.opengis.net/ogc";
constexpr std::string_view kOws10 = "http://www.opengis.net/ows";
constexpr std::string_view kOws11 = "http://www.opengis.net/ows/1.1";
constexpr std::string_view kOws20 = "http://www.opengis.net/ows/2.0";

// The first that fits is taken.
constexpr std::array<ReportForm, 11> kReportForms = {{
    {OgcService::wms, "1.0", ReportStyle::bare_text, "1.0.0", {}},
    {OgcService::wms, "1.1.0", ReportStyle::without_locator, "1.1.0", {}},
    {OgcService::wms, "1.1", ReportStyle::without_locator, "1.1.1", {}},
    {OgcService::wms, "", ReportStyle::service_exception, "1.3.0", kOgc},
    {OgcService::wmts, "", ReportStyle::ows_common, "1.0.0", kOws11},
    {OgcService::wfs, "1.0", ReportStyle::service_exception, "1.2.0", kOgc},
    {OgcService::wfs, "1.1", ReportStyle::ows_common, "1.1.0", kOws10},
    {OgcService::wfs, "", ReportStyle::ows_common, "2.0.0", kOws11},
    {OgcService::wcs, "1.0", ReportStyle::service_exception, "1.2.0", kOgc},
    {OgcService::wcs, "1.1", ReportStyle::ows_common, "1.1.0", kOws11},
    {OgcService::wcs, "", ReportStyle::ows_common, "2.0.0", kOws20},
}};

const ReportForm& report_form(OgcService service, std::string_view version) {
  // WMS is the one service whose clients leave out SERVICE.
  if (service == OgcService::unknown) service = OgcService::wms;
  return *std::find_if(kReportForms.begin(), kReportForms.end(), [&](const ReportForm& form) {
    return form.service == service && detail::starts_with(version, form.version_prefix);
  });
}

/// Without the characters that XML 1.0 forbids even when escaped.
std::string xml_characters(std::string_view text) {
  std::string valid(text);
  std::replace_if(valid.begin(), valid.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return absl::StrReplaceAll(valid, {{"\uFFFE", "\uFFFD"}, {"\uFFFF", "\uFFFD"}});
}

}  // namespace

std::string exception_report(const OgcException& exception) {
  const ReportForm& form = report_form(exception.service, detail::trim(exception.version));
  const auto set = [](pugi::xml_node node, const char* name, std::string_view value) {
    if (!value.empty()) node.append_attribute(name) = xml_characters(value).c_str();
  };

  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");

  pugi::xml_node root;
  pugi::xml_node text;
  if (form.style == ReportStyle::bare_text) {
    text = root = document.append_child("WMTException");
  } else if (form.style == ReportStyle::ows_common) {
    root = document.append_child("ows:ExceptionReport");
    set(root, "xmlns:ows", form.xml_namespace);
    pugi::xml_node entry = root.append_child("ows:Exception");
    set(entry, "exceptionCode", exception.code);
    set(entry, "locator", exception.locator);
    text = entry.append_child("ows:ExceptionText");
  } else {
    root = document.append_child("ServiceExceptionReport");
    set(root, "xmlns", form.xml_namespace);
    text = root.append_child("ServiceException");
    set(text, "code", exception.code);
    if (form.style != ReportStyle::without_locator) set(text, "locator", exception.locator);
  }
  set(root, "version", form.report_version);
  text.text() = xml_characters(exception.text).c_str();

  std::ostringstream body;
  document.save(body, "  ");
  return body.str();
}

}  // namespace tilegate::http
