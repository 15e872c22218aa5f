#pragma once

// Between Envoy's messages and the HTTP filter's. docs/guides/envoy.md lists the descriptors.

#include <absl/container/inlined_vector.h>
#include <absl/status/status.h>

#include <string_view>

#include "rate_limit.pb.h"
#include "tilegate/http/filter.hpp"

namespace tilegate::rls {

using envoy::service::ratelimit::v3::Question;
using envoy::service::ratelimit::v3::Verdict;

/// The one HTTP request that all of a call's descriptors describe together.
class DescribedRequest {
 public:
  /// Keeps views of both arguments. `key_header` is where the policy looks for an API key.
  DescribedRequest(const Question& question, std::string_view key_header);

  DescribedRequest(const DescribedRequest&) = delete;
  DescribedRequest& operator=(const DescribedRequest&) = delete;

  /// What is wrong with Envoy's configuration, if anything. It quotes no value.
  const absl::Status& status() const { return status_; }

  /// Meaningful only if `status` is OK.
  const http::Request& request() const { return request_; }

 private:
  absl::Status read(const Question& question);
  absl::Status read_entry(std::string_view key, std::string_view value);
  std::string_view* field_named(std::string_view key);
  absl::Status complete(std::string_view key_header);

  http::Request request_;
  std::string_view api_key_;
  std::string_view address_;
  absl::InlinedVector<http::Field, 12> headers_;
  absl::Status status_;
};

/// Tells Envoy to forward the request, or to send the filter's answer.
void write_verdict(const http::Admission& admission, int descriptor_count, Verdict& verdict);

}  // namespace tilegate::rls
