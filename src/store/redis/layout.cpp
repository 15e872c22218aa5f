#include "store/redis/layout.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "tilegate/detail/text.hpp"

namespace tilegate::redis {
namespace {

// Enough shards to spread over a cluster and keep each key small; fewer where they would be tiny.
constexpr std::uint64_t kMostShards = 64;
constexpr std::uint64_t kSmallestShard = 256;

}  // namespace

Layout::Layout(const Options& options)
    : prefix_(options.prefix + "v1:"),
      shard_count_(
          std::clamp<std::uint64_t>(options.anonymous_capacity / kSmallestShard, 1, kMostShards)),
      shard_capacity_(options.anonymous_capacity / shard_count_) {}

std::string Layout::key_of(const Owner& owner) const {
  switch (owner.kind) {
    case OwnerKind::consumer:
      return absl::StrCat(prefix_, "consumer:", detail::to_absl(owner.id.view()));
    case OwnerKind::channel:
      return absl::StrCat(prefix_, "channel:", detail::to_absl(owner.id.view()));
    case OwnerKind::anonymous:
      return shard_key(owner.key.high % shard_count_);
    case OwnerKind::overflow:
      break;
  }
  return prefix_ + "overflow";
}

std::string Layout::shard_key(std::uint64_t shard) const {
  return absl::StrCat(prefix_, "anonymous:", shard);
}

std::string Layout::meter_field(Month month, std::string_view domain) {
  return absl::StrCat(month.year(), month.month() < 10 ? "-0" : "-", month.month(), ":",
                      detail::to_absl(domain));
}

void Layout::append_counters_field(std::string& out, const Claim& claim, Key domain,
                                   QuotaScope scope) {
  const bool of_domain = scope == QuotaScope::domain;
  const bool shares_hash = claim.owner.kind == OwnerKind::anonymous;
  const Key key =
      claim.counters->key + (of_domain ? domain : Key{}) + (shares_hash ? claim.owner.key : Key{});
  XXH128_canonical_t bytes;
  XXH128_canonicalFromHash(&bytes, {key.low, key.high});
  out += of_domain ? 'd' : 'a';
  out.append(reinterpret_cast<const char*>(bytes.digest), sizeof bytes.digest);
}

}  // namespace tilegate::redis
