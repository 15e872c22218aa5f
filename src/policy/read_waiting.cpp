// The keys for waiting and for pools.

#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <string>

#include "policy/read.hpp"
#include "tilegate/policy/detail/compile_waiting.hpp"

namespace tilegate::policy_file {

std::optional<Micros> read_duration(const Value& value) {
  const std::optional<std::string> text = value.text();
  if (!text) return std::nullopt;
  const std::string compact = absl::StrReplaceAll(folded(*text), {{" ", ""},
                                                                  {"milliseconds", "ms"},
                                                                  {"seconds", "s"},
                                                                  {"second", "s"},
                                                                  {"secs", "s"},
                                                                  {"sec", "s"},
                                                                  {"minutes", "m"},
                                                                  {"minute", "m"},
                                                                  {"mins", "m"},
                                                                  {"min", "m"},
                                                                  {"hours", "h"},
                                                                  {"hour", "h"}});
  absl::Duration duration;
  if (absl::ParseDuration(compact, &duration) && duration >= absl::ZeroDuration()) {
    return absl::ToInt64Microseconds(duration);
  }
  value.reject("a duration", "give it with its unit, like 20s or 500ms");
  return std::nullopt;
}

std::optional<Setting> read_pool_name(const Value& value) {
  if (!value.written()) return std::nullopt;
  const std::string none(detail::kNoPool);
  const std::string name = value.text().value_or(none);
  return Setting{folded(name) == none ? none : name, value.origin()};
}

const Keys& queueing_keys() {
  static const Keys kKeys = {"max_wait", "share", "max_concurrent"};
  return kKeys;
}

Queueing read_queueing(const Fields& fields) {
  return {read_duration(fields["max_wait"]),
          fields["share"].number(detail::kLeastShare, detail::kMostShare),
          fields["max_concurrent"].whole(1, detail::kMaxSlots)};
}

const Shape& pool_shape() {
  static const Shape kShape = {
      "a pool",
      {"name", "slots", "reserve", "long_job", "max_wait", "max_queue", "max_hold"},
      /*how_to_disable=*/{},
      {"description"},
      {{{"share", "max_concurrent"}, "put it in a tier, or under `anonymous`"}}};
  return kShape;
}

void read_pool(const Fields& fields, Pool& pool) {
  if (!fields["slots"].present() && fields.mapping().is(TreeNode::Kind::mapping)) {
    fields.mapping().error("a pool has no `slots`", "give as many as the renderer has workers");
  }
  pool.slots = fields["slots"].whole(1, detail::kMaxSlots).value_or(detail::kMaxSlots);
  pool.reserve = fields["reserve"].whole(0, detail::kMaxSlots);
  pool.max_queue = fields["max_queue"].whole(0, detail::kMaxQueue).value_or(pool.max_queue);
  pool.long_job = read_duration(fields["long_job"]).value_or(pool.long_job);
  pool.max_wait = read_duration(fields["max_wait"]).value_or(pool.max_wait);
  pool.max_hold = read_duration(fields["max_hold"]).value_or(pool.max_hold);
}

}  // namespace tilegate::policy_file
