#pragma once

#include "store/redis/options.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::redis {

class Reports final : public StoreAdmin {
 public:
  explicit Reports(const Options& options) : options_(options) {}

  /// Fails while a cluster's slots are moving, because a consumer could then be missed.
  absl::StatusOr<std::vector<Usage>> usage(Month month) override;
  absl::StatusOr<std::vector<Usage>> usage_of_consumer(Month month, const std::string& id) override;
  /// Fails, with the reason, unless every primary runs the script and would let it write.
  absl::StatusOr<StoreHealth> health() override;

 private:
  /// Of all consumers if `id` is empty.
  absl::StatusOr<std::vector<Usage>> read_meters(Month month, const std::string& id) const;

  const Options& options_;
};

}  // namespace tilegate::redis
