#include "pool/job.hpp"

#include <absl/numeric/bits.h>

#include <algorithm>

#include "pool/queueing.hpp"
#include "tilegate/cost/detail/request_zoom.hpp"
#include "tilegate/detail/stages/identify.hpp"

namespace tilegate::pool {
namespace {

std::uint64_t network_key(const Caller& caller, const Anonymous& anonymous) {
  Anonymous network;
  network.ipv4_prefix = std::min(anonymous.ipv4_prefix, 24);
  network.ipv6_prefix = std::min(anonymous.ipv6_prefix, 48);
  return detail::anonymous_key({{}, caller.address}, network).low;
}

std::uint64_t kind_key(const detail::DecisionState& state, const MapRequest* request, Units price) {
  const Key route = state.channel != nullptr ? state.channel->key : state.domain->key;
  const auto zoom = request != nullptr ? detail::zoom_of(*request) : std::nullopt;
  const auto magnitude = absl::bit_width(static_cast<std::uint64_t>(price));
  return combine(route.low, static_cast<std::uint64_t>(magnitude) << 16 |
                                static_cast<std::uint64_t>(state.kind) << 8 |
                                zoom.value_or(UINT8_MAX));
}

}  // namespace

std::uint64_t combine(std::uint64_t first, std::uint64_t second) {
  return XXH3_64bits_withSeed(&second, sizeof second, first);
}

PoolLimits limits_of(const detail::ResolvedPool& pool, Micros as_of) {
  const Pool& defined = *pool.definition;
  return {pool.key.low,
          static_cast<std::uint32_t>(defined.slots),
          static_cast<std::uint32_t>(pool.reserve),
          static_cast<std::uint32_t>(defined.max_queue),
          defined.long_job,
          defined.max_hold,
          as_of};
}

Job job_of(const detail::DecisionState& state, const Caller& caller, const MapRequest* request) {
  const detail::CompiledPolicy& policy = state.policy->compiled();
  const Queueing& queueing = queueing_of(state);
  Job job;
  if (state.pool() != nullptr) job.pool = limits_of(*state.pool(), state.charge.now.monotonic);
  job.is_anonymous = is_anonymous(state);
  job.consumer = job.is_anonymous ? 0 : state.charge.claims[0].owner.key.low;
  job.network = network_key(caller, policy.definition.anonymous);
  job.visitor = detail::anonymous_key(caller, policy.definition.anonymous).low;
  // The scheduler's credits are for a share of 1, and shares of 100 and 400 must act as 1 and 4.
  job.share = queueing.share.value_or(1) / policy.least_share;
  job.max_concurrent = static_cast<std::uint32_t>(queueing.max_concurrent.value_or(kNoLimit));
  job.price = std::max<Units>(state.charge.price.bucket, 1);
  job.kind = kind_key(state, request, job.price);
  return job;
}

}  // namespace tilegate::pool
