#include "cli/simulate/load_option.hpp"

#include "cli/option_values.hpp"
#include "tilegate/cost/zoom.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::cli {
namespace {

using analysis::LoadKind;
using analysis::LoadSpec;

[[noreturn]] void refuse_load(const std::string& cause) { throw BadUsage("--load: " + cause); }

LoadSpec default_load(std::string_view kind) {
  LoadSpec load;
  load.name = kind;
  if (kind == "viewer") {
    load.min_zoom = 3;
    load.rate = 0.4;
  } else if (kind == "crawler") {
    load.kind = LoadKind::crawler;
    load.rate = 200;
  } else if (kind == "export") {
    load.kind = LoadKind::wms_export;
    load.min_zoom = 8;
    load.rate = 4;
  } else {
    refuse_load("it must begin with viewer, crawler or export");
  }
  return load;
}

void set_load_zooms(LoadSpec& load, std::string_view value) {
  const std::size_t dash = value.find('-');
  load.min_zoom = number_within(value.substr(0, dash), 0, kMaxZoom, "--load: the first zoom");
  load.max_zoom =
      number_within(value.substr(dash + 1), load.min_zoom, kMaxZoom, "--load: the last zoom");
}

void set_load_area(LoadSpec& load, std::string_view value) {
  const auto degrees = [&](double most) {
    return number_within(detail::take_until(value, '/'), -most, most,
                         "--load: a part of area=WEST/SOUTH/EAST/NORTH");
  };
  load.area = {degrees(180), degrees(90), degrees(180), degrees(90)};
  if (!value.empty() || load.area.west >= load.area.east || load.area.south >= load.area.north) {
    refuse_load(
        "area is WEST/SOUTH/EAST/NORTH in degrees, with west below east, south below north");
  }
}

void set_load_key(LoadSpec& load, std::string_view key, std::string_view value) {
  if (key == "name") {
    load.name = value;
  } else if (key == "count") {
    load.count = number_within(value, 1, 10'000, "--load: count");
  } else if (key == "consumer") {
    load.consumer = value;
  } else if (key == "ip") {
    load.ip = Address::parse(value);
    if (!load.ip) refuse_load("ip must be a bare IPv4 or IPv6 address");
  } else if (key == "channel") {
    load.channel = value;
  } else if (key == "layer") {
    load.layers.emplace_back(value);
  } else if (key == "area") {
    set_load_area(load, value);
  } else if (key == "zooms") {
    set_load_zooms(load, value);
  } else if (key == "rate") {
    load.rate = number_within(value, 0.001, 100'000.0, "--load: rate");
  } else if (key == "scale") {
    load.scale = number_within(value, 1.0, 4.0, "--load: scale");
  } else {
    refuse_load(
        "a key must be name, count, consumer, ip, channel, layer, area, zooms, rate or scale");
  }
}

}  // namespace

LoadSpec parse_load_spec(std::string_view text) {
  LoadSpec load = default_load(detail::trim(detail::take_until(text, ',')));
  while (!text.empty()) {
    std::string_view value = detail::take_until(text, ',');
    const std::string_view key = detail::trim(detail::take_until(value, '='));
    value = detail::trim(value);
    if (value.empty()) refuse_load("write KEY=VALUE after each comma, as in layer=a,layer=b");
    set_load_key(load, key, value);
  }
  return load;
}

}  // namespace tilegate::cli
