#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "analysis/simulate/load_spec.hpp"
#include "analysis/traffic/request.hpp"
#include "tilegate/policy/definition.hpp"

namespace tilegate::analysis {

/// A rectangle of Web Mercator tiles, with rows counted from the north.
struct TileBlock {
  int z = 0;
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t columns = 1;
  std::int64_t rows = 1;
};

/// Writes a load's requests as one of the policy's channels takes them.
class LoadChannel {
 public:
  /// The load's own channel, or else the first that suits it. Bad usage if there is none.
  LoadChannel(const PolicyDefinition& policy, LoadSpec load);

  /// A GetMap on an `ows` channel; on any other, the block's first tile.
  RecordedRequest request(const TileBlock& block) const;

 private:
  std::string filled_template(const TileBlock& block) const;
  std::string placeholder(std::string_view name, const TileBlock& block) const;
  std::string get_map_query(const TileBlock& block) const;

  LoadSpec load_;
  Channel channel_;
  std::string layers_;  // As in a URL.
};

}  // namespace tilegate::analysis
