#include "service/wms.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <cpl_string.h>
#include <fmt/format.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "drawing/gdal_support.hpp"
#include "service/wms_documents.hpp"
#include "tilegate/detail/percent_decoding.hpp"

namespace tile_server {
namespace {

/// What is wrong with a request.
struct Complaint {
  std::string_view code;
  std::string message;
};

class WmsQuery {
 public:
  explicit WmsQuery(std::string_view query) {
    const std::vector<std::string> pairs =
        absl::StrSplit(std::string(query), '&', absl::SkipEmpty());
    for (const std::string& pair : pairs) {
      const std::pair<std::string, std::string> parts =
          absl::StrSplit(pair, absl::MaxSplits('=', 1));
      const std::string name = absl::AsciiStrToUpper(decoded(parts.first));
      values_.emplace(name, decoded(parts.second));
      if (!is_standard(name)) others_ += pair + '&';
    }
  }

  /// Empty if absent.
  std::string operator[](const std::string& name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? "" : found->second;
  }
  std::string upper(const std::string& name) const { return absl::AsciiStrToUpper((*this)[name]); }

  /// The highest that is not above the one asked for, else the lowest.
  WmsVersion version() const {
    const std::string asked = (*this)["VERSION"];
    return asked.empty() || asked >= "1.3" ? WmsVersion::v1_3_0 : WmsVersion::v1_1_1;
  }

  /// The parameters that are not WMS's own, such as an API key, as sent and each with its `&`.
  const std::string& others() const { return others_; }

 private:
  static std::string decoded(const std::string& text) {
    return take_text(CPLUnescapeString(text.c_str(), nullptr, CPLES_URL));
  }

  static bool is_standard(std::string_view name) {
    constexpr std::array<std::string_view, 15> kNames = {
        "SERVICE", "REQUEST", "VERSION", "FORMAT", "UPDATESEQUENCE", "LAYERS",  "STYLES",    "CRS",
        "SRS",     "BBOX",    "WIDTH",   "HEIGHT", "TRANSPARENT",    "BGCOLOR", "EXCEPTIONS"};
    return std::find(kNames.begin(), kNames.end(), name) != kNames.end();
  }

  std::map<std::string, std::string> values_;
  std::string others_;
};

/// GDAL reads a broken escape as some character and stops at a NUL, so it could find a dearer
/// request in such a query than the policy priced.
bool has_sound_escapes(std::string_view query) {
  std::string room(query.size(), '\0');
  return !tilegate::detail::percent_decode(query, tilegate::detail::Plus::space, room.data())
              .broken;
}

struct GetMap {
  View view;
  Format format = Format::png;
  std::optional<Colour> paper;  ///< None for a transparent map.
};

std::optional<Complaint> check_layers(const WmsQuery& query) {
  const std::vector<std::string> layers = absl::StrSplit(query["LAYERS"], ',');
  for (const std::string& layer : layers) {
    if (layer != kLayerName) {
      return Complaint{"LayerNotDefined", fmt::format("LAYERS must be \"{}\".", kLayerName)};
    }
  }
  const std::vector<std::string> styles = absl::StrSplit(query.upper("STYLES"), ',');
  for (const std::string& style : styles) {
    if (!style.empty() && style != "DEFAULT") {
      return Complaint{"StyleNotDefined", "STYLES must be empty."};
    }
  }
  return std::nullopt;
}

std::optional<Complaint> read_view(const WmsQuery& query, View& view) {
  const bool old = query.version() == WmsVersion::v1_1_1;
  const std::string crs_parameter = old ? "SRS" : "CRS";
  const std::string crs = query.upper(crs_parameter);
  if (crs != "EPSG:3857" && crs != "EPSG:4326" && crs != "CRS:84") {
    return Complaint{old ? "InvalidSRS" : "InvalidCRS",
                     crs_parameter + " must be EPSG:3857, EPSG:4326 or CRS:84."};
  }
  view.projection = crs == "EPSG:3857" ? Projection::web_mercator : Projection::lon_lat;

  const std::vector<std::string> numbers = absl::StrSplit(query["BBOX"], ',', absl::SkipEmpty());
  std::array<double, 4> edges = {};
  bool valid = numbers.size() == edges.size();
  for (std::size_t i = 0; valid && i < edges.size(); ++i) {
    valid = absl::SimpleAtod(numbers[i], &edges[i]) && std::abs(edges[i]) < 1e12;
  }
  const bool latitude_first = !old && crs == "EPSG:4326";
  view.box = latitude_first ? Box{edges[1], edges[0], edges[3], edges[2]}
                            : Box{edges[0], edges[1], edges[2], edges[3]};
  if (!valid || view.box.width() < 1e-12 || view.box.height() < 1e-12) {
    return Complaint{"", "BBOX must be four numbers: the two minima, then the two maxima."};
  }

  for (const auto& [name, side] : {std::pair{"WIDTH", &view.width}, {"HEIGHT", &view.height}}) {
    if (!absl::SimpleAtoi(query[name], side) || *side < 1 || *side > kMaxMapSide) {
      return Complaint{"", fmt::format("{} must be from 1 to {}.", name, kMaxMapSide)};
    }
  }
  return std::nullopt;
}

std::optional<Complaint> read_get_map(const WmsQuery& query, GetMap& request) {
  if (auto complaint = check_layers(query)) return complaint;
  if (auto complaint = read_view(query, request.view)) return complaint;

  const std::string format = query.upper("FORMAT");
  if (format == "IMAGE/JPEG") {
    request.format = Format::jpeg;
  } else if (!format.empty() && !absl::StartsWith(format, "IMAGE/PNG")) {
    return Complaint{"InvalidFormat", "FORMAT must be image/png or image/jpeg."};
  }

  std::uint32_t paper = 0xffffff;
  const std::string colour = query["BGCOLOR"];
  if (!colour.empty() && (!absl::SimpleHexAtoi(colour, &paper) || paper > 0xffffff)) {
    return Complaint{"", "BGCOLOR must be written as 0xRRGGBB."};
  }
  if (request.format == Format::jpeg || query.upper("TRANSPARENT") != "TRUE") {
    request.paper = Colour::opaque(paper);
  }
  return std::nullopt;
}

}  // namespace

Reply serve_wms(const Map& map, std::string_view url, std::string_view query) {
  const WmsQuery asked(query);
  if (!has_sound_escapes(query)) {
    return wms_exception(asked.version(), "", "Each % must begin an escape, and none may be %00.");
  }
  const std::string service = asked.upper("SERVICE");
  const std::string operation = asked.upper("REQUEST");
  if (!service.empty() && service != "WMS") {
    return wms_exception(asked.version(), "", "SERVICE must be WMS.");
  }
  if (operation == "GETCAPABILITIES") {
    return wms_capabilities(asked.version(), map.extent(),
                            fmt::format("{}?{}", url, asked.others()));
  }
  if (operation != "GETMAP") {
    return wms_exception(asked.version(), "OperationNotSupported",
                         "REQUEST must be GetCapabilities or GetMap.");
  }

  GetMap request;
  if (const auto complaint = read_get_map(asked, request)) {
    return wms_exception(asked.version(), complaint->code, complaint->message);
  }
  Image image = map.draw(request.view);
  if (request.paper) image.lay_on(*request.paper);
  return {200, request.format == Format::png ? "image/png" : "image/jpeg",
          image.encode(request.format)};
}

}  // namespace tile_server
