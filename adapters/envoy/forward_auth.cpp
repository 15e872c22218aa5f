#include "forward_auth.hpp"

#include <fmt/format.h>

#include <string_view>

#include "http/message.hpp"
#include "tilegate/beast.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::rls {
namespace {

/// What the gateway puts before the path of a request that it sends here as to a backend. No client
/// chooses the path of a forward-auth call, whereas any can choose its headers.
constexpr std::string_view kDirectPrefix = "/direct";

std::string_view text_of(boost::beast::string_view text) { return {text.data(), text.size()}; }

bool asks_for_prices(const http::Request& request, const PolicyDefinition& policy) {
  const std::string_view path = request.target.substr(0, request.target.find('?'));
  return path == policy.prices_path && (request.method == "GET" || request.method == "HEAD");
}

}  // namespace

GatewayReply text_reply(unsigned status, const std::string& text) {
  GatewayReply reply;
  reply.result(status);
  reply.set("Content-Type", "text/plain; charset=utf-8");
  reply.set("Cache-Control", "no-store");
  reply.body() = text + '\n';
  return reply;
}

ForwardedRequest::ForwardedRequest(const GatewayCall& call, Address gateway,
                                   const PolicyDefinition& policy) {
  request_.peer = gateway;
  if (!http::from_trusted_proxy(request_, policy.trusted_proxies)) {
    rejection_ = text_reply(
        403, fmt::format("tilegate does not trust the gateway at {}; add that address to the "
                         "policy's `trusted_proxies`.",
                         gateway.to_string()));
    return;
  }
  read_headers(call);
  const std::string_view target = text_of(call.target());
  is_direct_ = target.substr(0, target.find('/', 1)) == kDirectPrefix;
  is_direct_ ? read_direct(call, policy) : read_forwarded();
}

void ForwardedRequest::read_headers(const GatewayCall& call) {
  using Name = boost::beast::http::field;
  std::string_view host;
  for (const auto& field : call) {
    const http::Field header = {text_of(field.name_string()), text_of(field.value())};
    if (detail::equals_ignoring_case(header.name, "x-forwarded-host")) host = header.value;
    // These describe the call, and not the client's request.
    if (field.name() != Name::host && field.name() != Name::content_length &&
        field.name() != Name::transfer_encoding) {
      headers_.push_back(header);
    }
  }
  headers_.push_back({"host", host});
  // An empty body may be one that the gateway has kept back. The filter refuses the request if
  // that could change its price.
  if (call.body().empty()) headers_.push_back({"transfer-encoding", "chunked"});
  request_.headers = headers_;
  request_.body = call.body();
}

void ForwardedRequest::read_direct(const GatewayCall& call, const PolicyDefinition& policy) {
  request_.method = text_of(call.method_string());
  request_.target = text_of(call.target()).substr(kDirectPrefix.size());
  // Anything else would be charged, and never served.
  if (http::preflight_method(request_).empty() && !asks_for_prices(request_, policy)) {
    rejection_ = text_reply(404, "Only preflights and the published prices are served here.");
  }
}

void ForwardedRequest::read_forwarded() {
  request_.method = http::last_header(request_, "x-forwarded-method");
  request_.target = http::last_header(request_, "x-forwarded-uri");
  if (request_.method.empty() || request_.target.empty()) {
    rejection_ =
        text_reply(400, "The gateway must send tilegate X-Forwarded-Method and X-Forwarded-Uri.");
  }
}

GatewayReply ForwardedRequest::reply(const http::Admission& admission) const {
  if (admission.answered() && admission.status() < 300 && !is_direct_) {
    return text_reply(421, fmt::format("The gateway must send preflights and requests for the "
                                       "published prices to tilegate, with {} before the path.",
                                       kDirectPrefix));
  }
  GatewayReply reply;
  reply.result(static_cast<unsigned>(admission.status()));
  beast::add_headers(admission, reply);
  reply.body() = admission.body();
  return reply;
}

}  // namespace tilegate::rls
