#pragma once

// Refusals that wait to be written, with the repeats of a flood folded together.

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <vector>

#include "tilegate/decision.hpp"
#include "tilegate/detail/kept_call.hpp"

namespace tilegate::detail {

/// The 55 characters that every version of the W3C header begins with; empty if it is malformed.
std::string_view valid_traceparent(std::string_view header);

/// One refusal in full, and those that were folded into it.
struct AuditedRefusal {
  using TraceId = std::array<char, 32>;
  static constexpr std::size_t kMaxTraceIds = 16;

  AuditedRefusal(const Decision& first, const Caller& caller, const MapRequest* request)
      : decision(first), call(caller, request), until(first.time()) {}

  Decision decision;
  KeptCall call;
  std::uint64_t count = 1;
  Micros until;  ///< The time of the last.
  /// Of the others: the earliest, and in the last place the latest.
  InlineList<TraceId, kMaxTraceIds> trace_ids;
};

using AuditBatch = std::vector<std::unique_ptr<AuditedRefusal>>;

/// Not thread-safe.
///
/// Refusals that are alike in tenant, domain, channel, rule, reason, policy and day make a stream.
/// Each stream has a token bucket of whole records; what it cannot pay for goes into its fold.
class AuditQueue {
 public:
  static constexpr Bucket kWholeRecords = {Rate::per_second(1), 100};

  explicit AuditQueue(std::size_t room) : room_(room) {}

  /// False if there is no room for it. Folding allocates nothing.
  bool add(const Decision& decision, const Caller& caller, const MapRequest* request);

  bool has_records() const { return !records_.empty(); }
  bool has_folds() const { return folds_ > 0; }

  /// Takes the whole records and, if asked to, ends the folds and takes them too.
  AuditBatch take(bool with_folds);

 private:
  /// A fold keeps its policy alive, so addresses within the policy tell streams apart.
  using StreamKey = std::tuple<std::uint64_t, const void*, const void*, const void*, const void*,
                               Outcome, Scope, Micros>;
  struct Stream {
    BucketState allowance;
    std::unique_ptr<AuditedRefusal> fold = {};
  };

  static StreamKey stream_of(const Decision& decision);
  Stream* find_stream(const Decision& decision);

  std::size_t room_;
  AuditBatch records_;
  absl::flat_hash_map<StreamKey, Stream> streams_;
  std::size_t folds_ = 0;
  Micros now_ = 0;
};

}  // namespace tilegate::detail
