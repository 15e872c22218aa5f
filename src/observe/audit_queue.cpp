#include "observe/audit_queue.hpp"

#include <absl/strings/ascii.h>

#include <utility>

namespace tilegate::detail {
namespace {

void fold_into(AuditedRefusal& fold, const Decision& decision, const Caller& caller) {
  ++fold.count;
  fold.until = std::max(fold.until, decision.time());
  const std::string_view traceparent = valid_traceparent(caller.traceparent);
  if (traceparent.empty()) return;
  AuditedRefusal::TraceId id;
  traceparent.copy(id.data(), id.size(), 3);
  auto& ids = fold.trace_ids;
  // All the tiles of one screen may share a trace.
  if (std::find(ids.begin(), ids.end(), id) != ids.end()) return;
  if (ids.size() < AuditedRefusal::kMaxTraceIds) ids.emplace_back();
  ids[ids.size() - 1] = id;
}

}  // namespace

std::string_view valid_traceparent(std::string_view header) {
  constexpr std::string_view kShape = "vv-tttttttttttttttttttttttttttttttt-pppppppppppppppp-ff";
  if (header.size() < kShape.size()) return {};
  for (std::size_t i = 0; i < kShape.size(); ++i) {
    const bool is_digit = absl::ascii_isxdigit(static_cast<unsigned char>(header[i]));
    if (kShape[i] == '-' ? header[i] != '-' : !is_digit) return {};
  }
  const bool ends_well = header.size() == kShape.size() || header[kShape.size()] == '-';
  const bool names_a_trace = header.find_first_not_of('0', 3) < kShape.find("-p");
  return ends_well && names_a_trace ? header.substr(0, kShape.size()) : std::string_view();
}

AuditQueue::StreamKey::StreamKey(const Decision& decision)
    : consumer_id(decision.consumer_id()),
      terms(&decision.internals().domain, decision.channel().data(), decision.internals().grant,
            decision.key().data(), decision.reason().data(), decision.outcome(), decision.scope(),
            decision.time() / kDay) {}

AuditQueue::Stream* AuditQueue::find_stream(const Decision& decision) {
  const StreamKey key(decision);
  if (const auto found = streams_.find(key); found != streams_.end()) return &found->second;
  if (streams_.size() >= room_) return nullptr;
  return &streams_.emplace(key, Stream{full_bucket(kWholeRecords, now_)}).first->second;
}

void AuditQueue::add(const Decision& decision, const Caller& caller, const MapRequest* request) {
  now_ = decision.internals().charge.now.monotonic;
  Stream* const stream = find_stream(decision);
  if (stream != nullptr) stream->allowance = refill(kWholeRecords, stream->allowance, now_);

  const auto keep = [&] {
    auto kept = std::make_unique<AuditedRefusal>(decision, caller, request);
    kept->is_repeat = stream != nullptr && stream->allowance.tokens < kWholeRecords.burst;
    return kept;
  };

  if (records_.size() < room_ && (stream == nullptr || stream->allowance.tokens > 0)) {
    records_.push_back(keep());
    if (stream != nullptr) --stream->allowance.tokens;
  } else if (stream == nullptr) {
    summaries_[SummaryKey(decision)].add(decision, 1, decision.time());
  } else if (stream->fold) {
    fold_into(*stream->fold, decision, caller);
  } else {
    stream->fold = keep();
    ++folds_;
  }
}

void AuditQueue::summarise(const AuditedRefusal& refusal) {
  summaries_[SummaryKey(refusal.decision)].add(refusal.decision, refusal.count, refusal.until);
}

AuditedRefusals AuditQueue::take(bool with_folds) {
  if (!with_folds) return std::exchange(records_, {});
  records_.reserve(records_.size() + folds_);
  for (auto next = streams_.begin(); next != streams_.end();) {
    const auto entry = next++;
    Stream& stream = entry->second;
    if (stream.fold) records_.push_back(std::move(stream.fold));
    const bool is_idle =
        refill(kWholeRecords, stream.allowance, now_).tokens == kWholeRecords.burst;
    if (is_idle) streams_.erase(entry);
  }
  folds_ = 0;
  return std::exchange(records_, {});
}

}  // namespace tilegate::detail
