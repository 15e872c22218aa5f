#pragma once

#include <absl/types/span.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "protocols/parameters.hpp"
#include "protocols/reading.hpp"
#include "protocols/text.hpp"
#include "tilegate/cost/crs.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/policy/definition.hpp"

namespace tilegate::protocols {

inline constexpr std::size_t kMaxLayers = kMaxWords;
inline constexpr std::size_t kMaxLayerNameSize = 1024;  ///< Bytes.
inline constexpr std::size_t kMaxQueries = 100;
/// A resolver may take milliseconds over a CRS that is new to it.
inline constexpr std::size_t kMaxCrsNames = 8;
/// Servers keep sizes and counts in 32 bits, where a larger one wraps.
inline constexpr std::int64_t kMaxInt32 = INT32_MAX;

/// The box around no points, from which `hull` starts.
inline constexpr Box kEmptyBox = {HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

inline Box hull(const Box& a, const Box& b) {
  return {std::min(a.min_x, b.min_x), std::min(a.min_y, b.min_y), std::max(a.max_x, b.max_x),
          std::max(a.max_y, b.max_y)};
}

/// What a channel's requests are read against.
struct Surroundings {
  const CrsResolver* crs_resolver = nullptr;
  absl::Span<const Grid> grids = {};
  std::string_view channel_grid = {};
  ServerSoftware server = ServerSoftware::any;
};

/// What `Source::version` returns if the request names several.
inline constexpr int kConflictingVersions = -1;

/// A request's parameters as typed values. A value that is malformed refuses the reading and comes
/// back as none, so a reader may simply go on. An empty value counts as absent.
class Source {
 public:
  Source(const Parameters& parameters, Reading& reading, const Surroundings& surroundings)
      : parameters_(parameters), reading_(reading), surroundings_(surroundings) {}

  const Parameters& parameters() const { return parameters_; }
  Reading& reading() const { return reading_; }
  const Surroundings& surroundings() const { return surroundings_; }

  bool server_is(ServerSoftware server) const { return surroundings_.server == server; }
  bool server_may_be(ServerSoftware server) const {
    return server_is(server) || server_is(ServerSoftware::any);
  }

  /// `VERSION`, as `parse_version` gives it. A client that appends a request to the URL of a
  /// capabilities document may name two, and servers differ on which counts.
  int version();

  /// Refuses with "`name` `fault`.", as in "WIDTH is missing."
  void refuse(std::string_view name, std::string_view fault);
  [[gnu::always_inline]] void require(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      if (!has(name)) refuse(name, "is missing");
    }
  }

  /// Inline, so that a name's hash is a constant and an absent parameter costs next to nothing.
  [[gnu::always_inline]] std::string_view text(std::string_view name) {
    return detail::trim(parameters_.keyword(name));
  }
  /// Of a parameter with several names, which must agree.
  std::string_view text(std::initializer_list<std::string_view> synonyms);
  [[gnu::always_inline]] bool has(std::string_view name) { return !text(name).empty(); }
  /// Whether it is there in exactly this letter case.
  bool has_exactly(std::string_view name) const;

  std::optional<std::int64_t> integer(std::string_view name, std::string_view value);
  std::optional<std::int64_t> integer(std::string_view name) { return integer(name, text(name)); }

  /// Above 0 and rounded up, or 0 for none.
  std::int64_t size(std::string_view name, std::string_view value);
  std::int64_t size(std::string_view name) { return size(name, text(name)); }

  std::optional<double> positive(std::string_view name, std::string_view value);
  std::optional<double> positive(std::string_view name) { return positive(name, text(name)); }

  /// A limit on features. None also for what some server takes as no limit: 0, -1 or 2^31.
  std::optional<std::int64_t> limit(std::string_view name, std::string_view value);

  /// Exactly four numbers.
  std::optional<Box> box(std::string_view name, absl::Span<const std::string_view> words);

  /// Copies each name, which may come from a parsed document.
  void add_layers(std::string_view name, absl::Span<const std::string_view> layers,
                  MapRequest& request);
  /// Those that the parameter `name` lists, with commas between them.
  [[gnu::always_inline]] void add_layers(std::string_view name, MapRequest& request) {
    add_layers(name, split(text(name), ","), request);
  }

  /// None if `crs` is not named, or not known.
  std::optional<CrsFacts> facts(std::string_view crs);

  /// `locate`, by the standard: west above east crosses the antimeridian.
  Region place(const Box& box, std::string_view crs, AxisOrder order);

  /// The same for protocols whose servers may instead put the corners in order.
  Region place_either_way(const Box& box, std::string_view crs, AxisOrder order);

 private:
  const CrsResolver* resolver_for(std::string_view crs);

  const Parameters& parameters_;
  Reading& reading_;
  const Surroundings& surroundings_;
  Words crs_names_;
};

/// Adds a layer that the parameter `name` asks for `times` times, as a view of `layer`. Past the
/// limits on layers it refuses the reading instead, and returns false.
bool add_layer(Reading& reading, std::string_view name, std::string_view layer, std::size_t times,
               MapRequest& request);

/// Lets `region` also mean what `other` does.
void add_readings(Region& region, const Region& other);

/// Moves each edge outwards by `metres` on the ground.
void grow(Region& region, double metres);

/// One request for all of `operations`, which a server may choose between: each is charged, but for
/// `metadata` beside another. The first describes the whole. Needs at least one.
MapRequest combine(std::vector<MapRequest> operations);

MapRequest unknown_operation();

}  // namespace tilegate::protocols
