#pragma once

// Refusals that wait to be written, with the repeats of a flood folded together.

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "observe/audit_summary.hpp"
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
  bool is_repeat = false;  ///< Whether one like it came shortly before.
  std::uint64_t count = 1;
  Micros until;  ///< The time of the last.
  /// Of the others: the earliest, and in the last place the latest.
  InlineList<TraceId, kMaxTraceIds> trace_ids;
};

using AuditedRefusals = std::vector<std::unique_ptr<AuditedRefusal>>;

/// Not thread-safe.
///
/// Refusals that are alike in tenant, key, domain, channel, rule, reason, policy and day make a
/// stream. Each stream has a token bucket of whole records; what it cannot pay for goes into its
/// fold. What finds room in neither is counted in a summary.
class AuditQueue {
 public:
  static constexpr Bucket kWholeRecords = {Rate::per_second(1), 100};

  explicit AuditQueue(std::size_t room) : room_(room) {}

  /// Folding allocates nothing. If it throws, the refusal is not counted.
  void add(const Decision& decision, const Caller& caller, const MapRequest* request);

  /// Turns what was taken, and cannot be written in full, into a count.
  void summarise(const AuditedRefusal& refusal);

  bool has_records() const { return !records_.empty(); }
  /// Whether there are folds or summaries.
  bool has_counts() const { return folds_ > 0 || !summaries_.empty(); }

  /// The monotonic time of the last refusal.
  Micros now() const { return now_; }

  /// Takes the whole records and, if asked to, ends the folds and takes them too.
  AuditedRefusals take(bool with_folds);
  RefusalSummaries take_summaries() { return std::exchange(summaries_, {}); }

 private:
  struct StreamKey {
    explicit StreamKey(const Decision& decision);

    friend bool operator==(const StreamKey& a, const StreamKey& b) {
      return a.terms == b.terms && a.consumer_id.view() == b.consumer_id.view();
    }
    template <typename Hash>
    // NOLINTNEXTLINE(readability-identifier-naming): Abseil looks for this name.
    friend Hash AbslHashValue(Hash hash, const StreamKey& key) {
      return Hash::combine(std::move(hash), key.consumer_id.view(), key.terms);
    }

    /// Anonymous callers have none and so share their streams, however many addresses they have.
    InlineText<kMaxNameSize> consumer_id;
    /// A fold keeps its policy alive, so addresses within the policy tell streams apart.
    std::tuple<const void*, const void*, const void*, const void*, const void*, Outcome, Scope,
               Micros>
        terms;
  };
  struct Stream {
    BucketState allowance;
    std::unique_ptr<AuditedRefusal> fold = {};
  };

  Stream* find_stream(const Decision& decision);

  std::size_t room_;
  AuditedRefusals records_;
  absl::flat_hash_map<StreamKey, Stream> streams_;
  std::size_t folds_ = 0;
  RefusalSummaries summaries_;
  Micros now_ = 0;
};

}  // namespace tilegate::detail
