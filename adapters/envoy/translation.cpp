#include "translation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "tilegate/detail/text.hpp"

namespace tilegate::rls {
namespace {

constexpr int kMaxDescriptors = 64;
constexpr int kMaxEntries = 64;  // In each descriptor.

bool overrides_policy(const Question& question) {
  return question.hits_addend() > 1 ||
         std::any_of(question.descriptors().begin(), question.descriptors().end(),
                     [](const auto& one) { return one.has_limit() || one.has_hits_addend(); });
}

bool is_oversized(const Question& question) {
  return question.descriptors_size() > kMaxDescriptors ||
         std::any_of(question.descriptors().begin(), question.descriptors().end(),
                     [](const auto& one) { return one.entries_size() > kMaxEntries; });
}

}  // namespace

DescribedRequest::DescribedRequest(const Question& question, std::string_view key_header) {
  request_.method = {};
  status_ = read(question);
  if (status_.ok()) status_ = complete(key_header);
}

absl::Status DescribedRequest::read(const Question& question) {
  if (is_oversized(question)) {
    return absl::InvalidArgumentError(fmt::format(
        "a call may have {} descriptors of {} entries at most", kMaxDescriptors, kMaxEntries));
  }
  // Ignoring these would bill a call that was only meant to read the balance.
  if (overrides_policy(question)) {
    return absl::InvalidArgumentError(
        "the policy sets prices and limits; remove 'hits_addend' and 'limit' from 'rate_limits'");
  }
  for (const Question::Descriptor& descriptor : question.descriptors()) {
    for (const auto& entry : descriptor.entries()) {
      if (absl::Status read = read_entry(entry.key(), entry.value()); !read.ok()) return read;
    }
  }
  return absl::OkStatus();
}

absl::Status DescribedRequest::read_entry(std::string_view key, std::string_view value) {
  std::string_view* const field = field_named(key);
  if (field == nullptr) {
    headers_.push_back({key, value});
  } else if (field->empty()) {
    *field = value;
  } else if (*field != value) {
    return absl::InvalidArgumentError(
        fmt::format("the descriptors give '{}' two different values", key));
  }
  return absl::OkStatus();
}

std::string_view* DescribedRequest::field_named(std::string_view key) {
  if (key == "method") return &request_.method;
  if (key == "path") return &request_.target;
  if (key == "api_key") return &api_key_;
  if (key == "remote_address") return &address_;
  if (key == "domain") return &request_.domain;
  if (key == "consumer") return &request_.consumer;
  if (key == "tier") return &request_.tier;
  if (key == "session") return &request_.session;
  return nullptr;
}

absl::Status DescribedRequest::complete(std::string_view key_header) {
  if (request_.method.empty() || request_.target.empty()) {
    return absl::InvalidArgumentError(
        "the descriptors need 'method' and 'path', from the headers ':method' and ':path'; Envoy "
        "drops a whole descriptor when a header without 'skip_if_absent' is missing");
  }
  if (!address_.empty()) {
    // A link-local address comes with its zone.
    request_.peer = Address::parse(address_.substr(0, address_.find('%')));
    if (!request_.peer) return absl::InvalidArgumentError("'remote_address' is not an IP address");
  }
  if (!api_key_.empty()) headers_.push_back({key_header, api_key_});

  // Envoy never sends the body, and HTTP/2 need not announce one. So unless the length is known,
  // there may be one, and the filter refuses the request if that could change its price.
  const bool knows_length = std::any_of(headers_.begin(), headers_.end(), [](const auto& header) {
    return detail::equals_ignoring_case(header.name, "content-length") && !header.value.empty();
  });
  if (!knows_length) headers_.push_back({"transfer-encoding", "chunked"});
  request_.headers = headers_;
  return absl::OkStatus();
}

void write_verdict(const http::Admission& admission, int descriptor_count, Verdict& verdict) {
  // OVER_LIMIT is the only way to have Envoy answer, whatever the answer is.
  const Verdict::Code code = admission.answered() ? Verdict::OVER_LIMIT : Verdict::OK;
  verdict.set_overall_code(code);
  for (int i = 0; i < descriptor_count; ++i) verdict.add_statuses()->set_code(code);
  admission.for_each_header([&verdict](std::string_view name, std::string_view value) {
    auto& header = *verdict.add_response_headers_to_add();
    header.set_key(std::string(name));
    header.set_value(std::string(value));
  });
  verdict.set_raw_body(std::string(admission.body()));

  const Decision& decision = admission.decision();
  auto& metadata = *verdict.mutable_dynamic_metadata()->mutable_fields();
  metadata["outcome"].set_string_value(std::string(to_string(decision.outcome())));
  metadata["cost"].set_number_value(static_cast<double>(decision.price().quota));
  if (decision.waited() > 0) {
    metadata["wait_ms"].set_number_value(static_cast<double>(millis_rounded_up(decision.waited())));
  }
  // Not on a forwarded request, or Envoy would give this status to its own errors about it.
  if (admission.answered()) metadata["status"].set_number_value(admission.status());
}

}  // namespace tilegate::rls
