#include "map_filters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cgi_request.hpp"

namespace tilegate::mapserver {
namespace {

/// Each of MapServer's caps holds for one service only.
Units cap_for(const cgiRequestObj& request, const MapFacts& facts) {
  if (is_api_request(request)) return facts.api_cap;
  const bool is_cgi_mode = cgi_mode_of(request) != nullptr;
  return is_cgi_mode || parameter(request, "RADIUS") != nullptr ? 0 : facts.wfs_cap;
}

}  // namespace

MapFilters::MapFilters(http::Filter& main, configObj& config, Options options,
                       const std::string& policy_path)
    : main_(main), config_(config), options_(std::move(options)) {
  options_.filter.queue = main.queue();
  if (options_.cache_folder.empty()) return;
  auto cache = MapfileCache::open(options_.cache_folder, policy_path);
  if (cache.ok()) {
    cache_ = *std::move(cache);
  } else {
    warn("each process loads the mapfile, even to refuse", cache.status());
  }
}

const http::Filter& MapFilters::of(const cgiRequestObj& request) {
  Map* const map = current_map(choose_map(request, config_));
  if (map == nullptr) return main_;
  if (auto policy = main_.gate().policy(); policy != map->policy) {
    // Other maps would keep the old policy alive until they are next asked for.
    for (auto& other : maps_) {
      if (other.second.policy == policy) continue;
      other.second.policy = policy;
      other.second.filters.clear();
    }
  }
  const Units cap = cap_for(request, map->file.facts);
  auto filter = map->filters.find(cap);
  if (filter == map->filters.end())
    filter = map->filters.emplace(cap, make_filter(*map, cap)).first;
  return filter->second ? *filter->second : main_;
}

MapFilters::Map* MapFilters::current_map(const MapChoice& choice) {
  const Micros now = main_.gate().clock().now().wall;
  const std::pair key(choice.path, choice.configured);
  auto map = maps_.find(key);
  if (map == maps_.end() || !map->second.file.is_current(now)) {
    std::optional<Mapfile> file = read(choice, now);
    if (!file) return nullptr;
    if (map == maps_.end() && maps_.size() == kMaxMaps) {
      maps_.erase(std::min_element(maps_.begin(), maps_.end(), [](const auto& a, const auto& b) {
        return a.second.used_at < b.second.used_at;
      }));
    }
    map = maps_.insert_or_assign(key, Map{*std::move(file)}).first;
  }
  map->second.used_at = now;
  return &map->second;
}

std::optional<Mapfile> MapFilters::read(const MapChoice& choice, Micros now) const {
  std::optional<Mapfile> file = cache_ ? cache_->find(choice) : std::nullopt;
  if (file && file->is_current(now)) return file;
  file = read_mapfile(choice, config_, now);
  if (file && cache_) warn("the next process loads the mapfile again", cache_->keep(choice, *file));
  return file;
}

std::optional<http::Filter> MapFilters::make_filter(const Map& map, Units max_features) const {
  PolicyDefinition definition = map.policy->definition();
  apply_facts(definition, map.file.facts.layers, max_features);
  auto policy = Policy::build(std::move(definition));
  warn("prices leave out what the mapfile says", policy.status());
  if (!policy.ok()) return std::nullopt;

  return http::Filter(std::make_shared<Gate>(main_.gate().core(), *policy), options_.filter);
}

void MapFilters::warn(std::string_view consequence, const absl::Status& cause) const {
  if (cause.ok() || !options_.on_warning) return;
  options_.on_warning(fmt::format("{}: {}", consequence, detail::from_absl(cause.message())));
}

}  // namespace tilegate::mapserver
