#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/redis/options.hpp"
#include "tilegate/store/charge.hpp"

namespace tilegate::redis {

/// The names of keys and fields. They are a stored format: docs/reference/redis.md describes them.
///
/// All counters of an owner are fields of one hash. So a call to a cluster has one key, names need
/// no hash tag and no escaping, and a slot's migration never splits a charge.
class Layout {
 public:
  explicit Layout(const Options& options);

  std::string key_of(const Owner& owner) const;

  /// What the keys of all consumers begin with; their ids follow.
  std::string consumer_prefix() const { return prefix_ + "consumer:"; }

  /// The same for the usage histories of one period.
  std::string history_prefix(Month period) const {
    return prefix_ + "history:" + meter_field(period, "");
  }

  /// Anonymous callers share this many hashes, each with an equal part of the capacity.
  std::uint64_t shard_count() const { return shard_count_; }
  std::uint64_t shard_capacity() const { return shard_capacity_; }
  std::string shard_key(std::uint64_t shard) const;

  static std::string meter_field(Month month, std::string_view domain);
  /// One field holds all of a claim's counters of one scope. A bucket's scope is the domain.
  static void append_counters_field(std::string& out, const Claim& claim, Key domain,
                                    QuotaScope scope);

 private:
  std::string prefix_;
  std::uint64_t shard_count_;
  std::uint64_t shard_capacity_;
};

}  // namespace tilegate::redis
