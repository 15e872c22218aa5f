// Reading, settling and finishing an admission.

#include <array>
#include <new>
#include <utility>

#include "handles.hpp"
#include "sized.hpp"

namespace tilegate::c {
namespace {

constexpr std::uint32_t kResultFlags = TILEGATE_RESULT_FAILED | TILEGATE_RESULT_NO_WORK |
                                       TILEGATE_RESULT_CACHE_HIT | TILEGATE_RESULT_REAL_COST;

constexpr tilegate_text text_of(std::string_view text) { return {text.data(), text.size()}; }

constexpr std::array<tilegate_field, 2> kFaultHeaders = {
    {{text_of("Content-Type"), text_of("text/plain")},
     {text_of("Cache-Control"), text_of("no-store")}}};

void copy_headers(tilegate_admission& admission) {
  auto& text = admission.header_text;
  text.clear();
  admission.core->for_each_header([&](std::string_view name, std::string_view value) {
    for (const std::string_view part : {name, value}) {
      text.insert(text.end(), part.begin(), part.end());
      text.push_back('\0');
    }
    admission.headers.push_back({{nullptr, name.size()}, {nullptr, value.size()}});
  });
  // The pointers are set last, since appending may have moved the text.
  const char* next = text.data();
  for (tilegate_field& header : admission.headers) {
    for (tilegate_text* part : {&header.name, &header.value}) {
      part->data = next;
      next += part->size + 1;
    }
  }
}

tilegate_facts facts_of(const Fault& fault) {
  tilegate_facts facts{};
  facts.unenforced = facts.consumer = facts.consumer_id = facts.tier = facts.rule = facts.domain =
      facts.channel = facts.kind = facts.policy_version = facts.pool = facts.key = "";
  facts.outcome = "internal_error";
  facts.reason = fault.reason;
  return facts;
}

/// The strings point into `text`, which is filled once: settling changes none of them.
tilegate_facts facts_of(const http::Admission& admission, std::string& text) {
  const Decision& decision = admission.decision();
  tilegate_facts facts{};
  const std::pair<const char*&, std::string_view> strings[] = {
      {facts.outcome, to_string(decision.outcome())},
      {facts.unenforced, decision.unenforced() ? to_string(*decision.unenforced()) : ""},
      {facts.reason, decision.reason()},
      {facts.consumer, decision.consumer()},
      {facts.consumer_id, decision.consumer_id()},
      {facts.tier, decision.tier()},
      {facts.rule, decision.rule()},
      {facts.domain, decision.domain()},
      {facts.channel, decision.channel()},
      {facts.kind, to_string(decision.kind())},
      {facts.policy_version, decision.policy().version()},
      {facts.pool, decision.pool()},
      {facts.key, decision.key()}};
  if (text.empty()) {
    std::size_t size = 0;
    for (const auto& [member, value] : strings) size += value.size() + 1;
    text.reserve(size);
    for (const auto& [member, value] : strings) text.append(value).push_back('\0');
  }
  const char* next = text.data();
  for (const auto& [member, value] : strings) {
    member = next;
    next += value.size() + 1;
  }
  facts.cost = decision.price().quota;
  facts.bucket_cost = decision.price().bucket;
  facts.retry_after = decision.retry_after().value_or(0);
  facts.bucket_wait_us = decision.bucket_wait();
  facts.pool_wait_us = decision.pool_wait();
  facts.unenforced_wait_us = decision.unenforced_wait();
  facts.flags = decision.degraded() ? TILEGATE_FACTS_DEGRADED : 0;
  if (admission.is_preflight()) facts.flags |= TILEGATE_FACTS_PREFLIGHT;
  return facts;
}

Result result_of(const tilegate_result& given) {
  Result result;
  result.status = given.status;
  result.failed = (given.flags & TILEGATE_RESULT_FAILED) != 0;
  result.work_began = (given.flags & TILEGATE_RESULT_NO_WORK) == 0;
  result.cache_hit = (given.flags & TILEGATE_RESULT_CACHE_HIT) != 0;
  if ((given.flags & TILEGATE_RESULT_REAL_COST) != 0) result.real_cost = given.real_cost;
  return result;
}

}  // namespace
}  // namespace tilegate::c

bool tilegate_admission_answered(const tilegate_admission* admission) {
  return !admission->core || admission->core->answered();
}

int tilegate_admission_status(const tilegate_admission* admission) {
  return admission->core ? admission->core->status() : admission->fault.status;
}

tilegate_text tilegate_admission_body(const tilegate_admission* admission) {
  return tilegate::c::text_of(admission->core ? admission->core->body() : admission->fault.reason);
}

tilegate_text tilegate_admission_without_key_prefix(const tilegate_admission* admission,
                                                    tilegate_text target) {
  if (!admission->core || target.data == nullptr) return target;
  return tilegate::c::text_of(admission->core->without_key_prefix({target.data, target.size}));
}

const tilegate_field* tilegate_admission_headers(tilegate_admission* admission, size_t* count) {
  if (!admission->core) {
    *count = tilegate::c::kFaultHeaders.size();
    return tilegate::c::kFaultHeaders.data();
  }
  try {
    if (admission->headers.empty()) tilegate::c::copy_headers(*admission);
  } catch (const std::bad_alloc&) {
    admission->headers.clear();
  }
  *count = admission->headers.size();
  return admission->headers.data();
}

bool tilegate_admission_settle(tilegate_admission* admission, const tilegate_result* result) {
  const std::optional<tilegate_result> given = tilegate::c::read_sized(result);
  if (!given || (given->flags & ~tilegate::c::kResultFlags) != 0) return false;
  if (admission->core) {
    admission->core->settle(tilegate::c::result_of(*given));
    admission->headers.clear();
  }
  return true;
}

bool tilegate_admission_facts(tilegate_admission* admission, tilegate_facts* facts) try {
  using tilegate::c::facts_of;
  if (!tilegate::c::has_valid_size(facts)) return false;
  tilegate::c::write_sized(admission->core ? facts_of(*admission->core, admission->fact_text)
                                           : facts_of(admission->fault),
                           facts);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

bool tilegate_admission_needs_slot(const tilegate_admission* admission) {
  return admission->core && admission->core->needs_slot();
}

void tilegate_admission_release_slot(tilegate_admission* admission) {
  if (admission->core) admission->core->release_slot();
}

void tilegate_admission_finish(tilegate_admission* admission) {
  if (admission->core) admission->core->finish();
}

void tilegate_admission_free(tilegate_admission* admission) {
  if (admission != nullptr && admission->core) delete admission;
}
