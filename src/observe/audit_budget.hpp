#pragma once

#include <cstddef>

#include "tilegate/limits/token_bucket.hpp"

namespace tilegate::detail {

/// How much of the disk one process may take for refusals that it records in full.
/// docs/reference/audit.md states these figures. Not thread-safe.
class AuditBudget {
 public:
  static constexpr Bucket kBytes = {Rate::per_second(32 << 10), 2 << 20};
  static constexpr Bucket kNewFiles = {Rate::per_second(1), 500};

  /// `now` is monotonic.
  void advance(Micros now) {
    bytes_ = refill(kBytes, bytes_, now);
    new_files_ = refill(kNewFiles, new_files_, now);
  }

  /// Repeats may use only the upper half, so that a lone refusal finds room during their flood.
  bool has_bytes(bool is_repeat) const {
    return bytes_.tokens > (is_repeat ? kBytes.burst / 2 : 0);
  }
  /// A record's size is known only once it is made, so the last one may leave a debt.
  void spend_bytes(std::size_t bytes) { bytes_.tokens -= static_cast<Units>(bytes); }

  /// False if no file may be made now.
  bool take_new_file() {
    if (new_files_.tokens <= 0) return false;
    --new_files_.tokens;
    return true;
  }

 private:
  BucketState bytes_ = full_bucket(kBytes, 0);
  BucketState new_files_ = full_bucket(kNewFiles, 0);
};

}  // namespace tilegate::detail
