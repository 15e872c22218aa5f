#include "protocols/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace tilegate::protocols {

[[gnu::noinline]] void Source::refuse(std::string_view name, std::string_view fault) {
  if (!reading_.flaw) reading_.refuse(name, fmt::format("{} {}.", shown_name(name), fault));
}

std::string_view Source::text(std::initializer_list<std::string_view> synonyms) {
  std::string_view agreed;
  std::string_view agreed_name;
  for (const std::string_view name : synonyms) {
    const std::string_view value = text(name);
    if (agreed.empty()) {
      agreed = value;
      agreed_name = name;
    } else if (!value.empty() && !equals_ignoring_case(agreed, value)) {
      refuse(name, fmt::format("contradicts {}", agreed_name));
    }
  }
  return agreed;
}

int Source::version() {
  std::optional<int> agreed;
  for (const Parameter& parameter : parameters_.candidates("VERSION")) {
    if (!parameter.is("VERSION") || !parameters_.check(parameter)) continue;
    const int given = parse_version(detail::trim(parameter.value));
    if (agreed.value_or(given) != given) return kConflictingVersions;
    agreed = given;
  }
  return agreed.value_or(0);
}

bool Source::has_exactly(std::string_view name) const {
  return std::any_of(parameters_.begin(), parameters_.end(),
                     [name](const Parameter& parameter) { return parameter.name == name; });
}

std::optional<std::int64_t> Source::integer(std::string_view name, std::string_view value) {
  if (value.empty()) return std::nullopt;
  const std::optional<std::int64_t> parsed = parse_integer(value);
  if (!parsed) refuse(name, "must be a whole number");
  return parsed;
}

std::int64_t Source::size(std::string_view name, std::string_view value) {
  const auto point =
      static_cast<std::size_t>(std::find(value.begin(), value.end(), '.') - value.begin());
  const std::string_view decimals = value.substr(std::min(point + 1, value.size()));
  const bool is_fractional =
      point > 0 && decimals.find_first_not_of('0') != decimals.npos && is_digits(decimals);
  std::optional<std::int64_t> parsed =
      integer(name, is_fractional ? value.substr(0, point) : value);
  if (!parsed) return 0;
  if (is_fractional && *parsed > 0 && *parsed <= kMaxInt32) ++*parsed;
  if (*parsed > 0 && *parsed <= kMaxInt32) return *parsed;
  refuse(name, fmt::format("must be from 1 to {}", kMaxInt32));
  return 0;
}

std::optional<double> Source::positive(std::string_view name, std::string_view value) {
  if (value.empty()) return std::nullopt;
  const std::optional<double> parsed = parse_number(value);
  if (parsed && *parsed > 0) return parsed;
  refuse(name, "must be a number above 0");
  return std::nullopt;
}

std::optional<std::int64_t> Source::limit(std::string_view name, std::string_view value) {
  const std::optional<std::int64_t> parsed = integer(name, value);
  if (!parsed || *parsed <= 0 || *parsed > kMaxInt32) return std::nullopt;
  return parsed;
}

std::optional<Box> Source::box(std::string_view name, absl::Span<const std::string_view> words) {
  std::array<double, 4> corners{};
  bool is_sound = words.size() == corners.size();
  for (std::size_t i = 0; is_sound && i < corners.size(); ++i) {
    const std::optional<double> number = parse_number(words[i]);
    is_sound = number.has_value();
    corners[i] = number.value_or(0);
  }
  if (is_sound) return Box{corners[0], corners[1], corners[2], corners[3]};
  refuse(name, "must be the four numbers of a box");
  return std::nullopt;
}

void Source::add_layers(std::string_view name, absl::Span<const std::string_view> layers,
                        MapRequest& request) {
  for (const std::string_view layer : layers) {
    if (!add_layer(reading_, name, reading_.text.keep(layer), 1, request)) return;
  }
}

const CrsResolver* Source::resolver_for(std::string_view crs) {
  if (std::find(crs_names_.begin(), crs_names_.end(), crs) == crs_names_.end()) {
    if (crs_names_.size() == kMaxCrsNames) {
      refuse("srsName", fmt::format("takes more than {} values", kMaxCrsNames));
    } else {
      crs_names_.push_back(reading_.text.keep(crs));
    }
  }
  return reading_.flaw ? nullptr : surroundings_.crs_resolver;
}

std::optional<CrsFacts> Source::facts(std::string_view crs) {
  return detail::facts_of(detail::crs_code(crs), resolver_for(crs));
}

Region Source::place(const Box& box, std::string_view crs, AxisOrder order) {
  return locate(box, crs, resolver_for(crs), order);
}

Region Source::place_either_way(const Box& box, std::string_view crs, AxisOrder order) {
  Region region = place(box, crs, order);
  if (box.min_x > box.max_x || box.min_y > box.max_y) {
    add_readings(region, place(detail::sorted(box), crs, order));
  }
  return region;
}

bool add_layer(Reading& reading, std::string_view name, std::string_view layer, std::size_t times,
               MapRequest& request) {
  const bool are_few = request.layers.size() + times <= kMaxLayers;
  if (are_few && layer.size() <= kMaxLayerNameSize) {
    for (std::size_t i = 0; i < times; ++i) request.layers.push_back(layer);
    return true;
  }
  if (reading.flaw) return false;
  reading.refuse(
      name, are_few ? fmt::format("{} has a layer's name of more than {} bytes.", shown_name(name),
                                  kMaxLayerNameSize)
                    : fmt::format("{} names more than {} layers.", shown_name(name), kMaxLayers));
  return false;
}

void add_readings(Region& region, const Region& other) {
  if (region.footprints.empty() || other.footprints.empty()) {
    region.footprints.clear();
    return;
  }
  region.footprints.reserve(region.footprints.size() + other.footprints.size());
  for (Footprint ground : other.footprints) {
    if (ground.box && other.crs != region.crs) ground.box = detail::kAnywhere;
    region.footprints.push_back(ground);
  }
}

void grow(Region& region, double metres) {
  const double degrees = metres / detail::kMetresPerDegree;
  for (Footprint& ground : region.footprints) {
    ground.width += 2 * metres;
    ground.height += 2 * metres;
    if (ground.box) ground.box = detail::kAnywhere;  // Its unit is not known.
    if (!ground.bounds) continue;
    const auto [west, south, east, north] = *ground.bounds;
    const double polar = std::min(std::max(-south, north) + degrees, 90.0);
    const double sideways = std::min(degrees / std::cos(polar * detail::kRadiansPerDegree), 180.0);
    ground.bounds =
        detail::wrapped({west - sideways, south - degrees,
                         west + detail::longitude_span(west, east) + sideways, north + degrees});
  }
}

MapRequest combine(std::vector<MapRequest> operations) {
  operations.erase(std::remove_if(operations.begin(), operations.end(),
                                  [](const MapRequest& operation) {
                                    return operation.kind == RequestKind::metadata;
                                  }),
                   operations.end());
  if (operations.empty()) return RequestKind::metadata;
  if (operations.size() == 1) return std::move(operations.front());

  MapRequest whole = operations.front();
  // A write fails closed when the store does, so it must not hide behind a read.
  for (const MapRequest& operation : operations) {
    if (operation.kind == RequestKind::write) whole.kind = RequestKind::write;
  }
  whole.parts = std::move(operations);
  return whole;
}

MapRequest unknown_operation() {
  MapRequest request(RequestKind::other);
  request.unknown = true;
  return request;
}

}  // namespace tilegate::protocols
