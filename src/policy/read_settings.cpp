#include <fmt/format.h>

#include <utility>

#include "policy/choices.hpp"
#include "policy/read.hpp"

namespace tilegate::policy_file {
namespace {

constexpr auto kLargestAmount = static_cast<double>(kMaxUnits);

std::optional<ZoomWeights> read_weights(const Value& value) {
  if (value.is(TreeNode::Kind::text)) {
    const auto preset = value.choice<std::size_t>({"area", "depth", "flat"});
    if (!preset) return std::nullopt;
    return std::array{area_weights, depth_weights, flat_weights}[*preset]();
  }
  constexpr const char* kRemedy = "give area, depth, flat or a table like {0: 1, 14: 4}";
  if (value.present() && value.empty()) {
    value.error(fmt::format("`{}` lists no zoom", value.name()), kRemedy);
  }
  ZoomWeights weights;
  for (const auto& [key, entry] : value.entries(kRemedy)) {
    const std::optional<Units> zoom = key.child("zoom", key.node()).whole(0, kMaxZoom);
    const std::optional<double> weight = entry.number(0, kLargestAmount);
    if (zoom && !entry.present()) key.error(fmt::format("zoom {} has no weight", *zoom), kRemedy);
    if (zoom && weight && !weights.emplace(static_cast<int>(*zoom), *weight).second) {
      key.error(fmt::format("zoom {} is given twice", *zoom), "keep one");
    }
  }
  return weights.empty() ? std::nullopt : std::optional(std::move(weights));
}

std::optional<GeoBox> read_extent(const Value& value) {
  if (!value.present()) return std::nullopt;
  const std::vector<Value> sides = value.items();
  if (sides.size() != 4) {
    value.error("`extent` does not have four numbers",
                "give [west, south, east, north] in degrees");
    return std::nullopt;
  }
  const auto west = sides[0].number(-180, 180);
  const auto south = sides[1].number(-90, 90);
  const auto east = sides[2].number(-180, 180);
  const auto north = sides[3].number(-90, 90);
  if (!west || !south || !east || !north) return std::nullopt;
  return GeoBox{*west, *south, *east, *north};
}

std::vector<double> read_numbers(const Value& list, double least) {
  std::vector<double> numbers;
  for (const Value& item : list.items()) {
    numbers.push_back(item.number(least, kLargestAmount).value_or(0));
  }
  return numbers;
}

std::shared_ptr<const LocationWeights> read_location(const Value& value) {
  static const Shape kShape = {"`by_location`", {"crs", "extent", "weights", "outside"}};
  if (!value.present()) return nullptr;
  const std::size_t errors = value.report().errors();
  const Fields fields(value, kShape);
  LocationWeights grid;
  grid.crs = fields["crs"].text().value_or(grid.crs);
  grid.outside = fields["outside"].number(0, kLargestAmount).value_or(grid.outside);
  const std::vector<double> sides = read_numbers(fields["extent"], -kLargestAmount);
  if (sides.size() == 4) {
    grid.extent = {sides[0], sides[1], sides[2], sides[3]};
  } else if (value.is(TreeNode::Kind::mapping)) {
    fields["extent"].error("the `extent` of `by_location` does not have four numbers",
                           "give [west, south, east, north] in the units of its `crs`");
  }
  for (const Value& row : fields["weights"].items()) {
    if (!row.expect(TreeNode::Kind::list, "give a list of rows, like [[1, 4], [1, 2]]")) break;
    grid.weights.push_back(read_numbers(row, 0));
  }
  if (value.report().errors() != errors) return nullptr;
  return std::make_shared<LocationWeights>(std::move(grid));
}

const Keys& tariff_keys() {
  static const Keys kKeys = {"zoom_weights",     "bucket_weights", "features_per_unit",
                             "features_per_km2", "max_features",   "default_limit",
                             "join_factor",      "by_location"};
  return kKeys;
}

void read_tariff(const Fields& fields, Tariff& tariff) {
  tariff.zoom_weights = read_weights(fields["zoom_weights"]);
  tariff.bucket_weights = read_weights(fields["bucket_weights"]);
  tariff.features_per_unit = fields["features_per_unit"].positive_number();
  tariff.features_per_km2 = fields["features_per_km2"].number(0, kLargestAmount);
  tariff.max_features = fields["max_features"].whole(1);
  tariff.default_limit = fields["default_limit"].whole(1);
  tariff.join_factor = fields["join_factor"].positive_number();
  tariff.by_location = read_location(fields["by_location"]);
}

LayerCost read_layer(const Value& value) {
  static const Shape kLayer = {
      "a layer", Keys{"factor", "extent", "native_resolution", "members", "fixed"} + tariff_keys()};
  const Fields fields(value, kLayer);
  LayerCost layer;
  read_tariff(fields, layer);
  layer.factor = fields["factor"].number(0, kLargestAmount);
  layer.fixed = fields["fixed"].number(0, kLargestAmount);
  layer.extent = read_extent(fields["extent"]);
  layer.native_resolution = fields["native_resolution"].positive_number();
  if (fields["members"].present()) layer.members = fields["members"].texts();
  return layer;
}

void read_failure_modes(const Value& value, DomainSettings& settings) {
  static const Shape kShape = {"`on_store_failure`", {"read", "write", "closed_above_cost"}};
  if (!value.present()) return;
  const auto mode = [](const Value& word) { return word.choice<FailMode>(kFailModeNames); };
  if (value.is(TreeNode::Kind::text)) {
    settings.on_read_failure = settings.on_write_failure = mode(value);
    return;
  }
  const Fields fields(value, kShape);
  settings.on_read_failure = mode(fields["read"]);
  settings.on_write_failure = mode(fields["write"]);
  settings.closed_above_cost = fields["closed_above_cost"].whole();
}

HeaderFamilies read_header_families(const Value& list) {
  HeaderFamilies families{false, false, false};
  for (const Value& item : list.items()) {
    const auto family = item.choice<std::size_t>(kHeaderFamilyNames);
    if (family) families.*kHeaderFamilies[*family] = true;
  }
  return families;
}

std::map<int, Units> read_status_prices(const Value& value) {
  constexpr const char* kRemedy = "write them like {304: 1, 404: 0}";
  std::map<int, Units> prices;
  for (const auto& [key, entry] : value.entries(kRemedy)) {
    const std::optional<Units> status = key.child("status", key.node()).whole(100, 499);
    const std::optional<Units> most = entry.whole();
    if (status && !entry.present())
      key.error(fmt::format("status {} has no price", *status), kRemedy);
    if (status && most) prices[static_cast<int>(*status)] = *most;
  }
  return prices;
}

void read_unknown(const Value& value, CostSettings& cost) {
  const std::string word = value.present() ? folded(value.node()->text) : "";
  if (word == "refuse") {
    cost.refuse_unknown = true;
  } else if (!word.empty() && word.find_first_of("0123456789") == word.npos) {
    value.reject("a price", "give a whole number, or `refuse`");
  } else {
    cost.unknown = value.whole();
  }
}

}  // namespace

std::optional<CostSettings> read_cost(const Value& block) {
  static const Shape kCost = {
      "`cost`", tariff_keys() + Keys{"metadata", "other", "write", "unknown", "max_cost",
                                     "cache_hit", "layers", "fixed", "by_status"}};
  if (!block.present()) return std::nullopt;
  const Fields fields(block, kCost);
  CostSettings cost;
  read_tariff(fields, cost);
  cost.fixed = fields["fixed"].number(0, kLargestAmount);
  cost.metadata = fields["metadata"].whole();
  cost.other = fields["other"].whole();
  cost.write = fields["write"].whole();
  read_unknown(fields["unknown"], cost);
  cost.max_cost = fields["max_cost"].whole();
  cost.cache_hit = fields["cache_hit"].whole();
  cost.by_status = read_status_prices(fields["by_status"]);
  for (const auto& [key, layer] :
       fields["layers"].entries("write them like `roads: {factor: 2}`")) {
    cost.layers.emplace(key.node()->text, read_layer(layer));
  }
  return cost;
}

const Keys& domain_setting_keys() {
  static const Keys kKeys = {"cost",
                             "on_store_failure",
                             "enforce_percent",
                             "bulk_url",
                             "async_url",
                             "headers",
                             "retry_after",
                             "cors",
                             "max_wait",
                             "pool"};
  return kKeys;
}

void read_domain_settings(const Fields& fields, DomainSettings& settings) {
  const auto set = [](auto& setting, auto value) {
    if (value) setting = std::move(value);
  };
  // Most of what is found wrong later is in the cost block.
  if (fields["cost"].present()) {
    settings.origin = fields["cost"].key_origin();
  } else if (const Value first = fields.first_of(domain_setting_keys()); !settings.origin.file) {
    settings.origin = first.key_origin();
  }
  set(settings.cost, read_cost(fields["cost"]));
  read_failure_modes(fields["on_store_failure"], settings);
  set(settings.enforce_percent, fields["enforce_percent"].number(0, 100));
  set(settings.bulk_url, fields["bulk_url"].text());
  set(settings.async_url, fields["async_url"].text());
  set(settings.retry_after, fields["retry_after"].choice<RetryAfterFormat>(kRetryAfterNames));
  set(settings.max_wait, read_duration(fields["max_wait"]));
  set(settings.pool, read_pool_name(fields["pool"]));
  if (fields["headers"].written()) settings.headers = read_header_families(fields["headers"]);
  if (fields["cors"].written()) settings.cors = fields["cors"].texts();
}

}  // namespace tilegate::policy_file
