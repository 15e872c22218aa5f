// From a C request to an admission.

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <new>
#include <utility>

#include "handles.hpp"
#include "sized.hpp"

namespace tilegate::c {
namespace {

// A fault is answered like a refusal, so a host has no error path on which to serve for free.
tilegate_admission no_memory({503, "The server is out of memory."});
tilegate_admission wrong_size(
    {500, "tilegate_request has a wrong size, or sets a member that this library does not know."});
tilegate_admission null_pointer({500, "tilegate_request has a null pointer with a size above 0."});
tilegate_admission wrong_peer({500, "tilegate_request.peer_text is not a bare IP address."});

std::optional<Address> address_of(const sockaddr& peer) {
  if (peer.sa_family == AF_INET) {
    return Address::v4(ntohl(reinterpret_cast<const sockaddr_in&>(peer).sin_addr.s_addr));
  }
  if (peer.sa_family != AF_INET6) return std::nullopt;
  Address::Bytes bytes;
  std::memcpy(bytes.data(), &reinterpret_cast<const sockaddr_in6&>(peer).sin6_addr, bytes.size());
  return Address::v6(bytes);
}

/// Presents a C request as an `http::Request`.
class RequestView {
 public:
  explicit RequestView(const tilegate_request* sized) noexcept {
    try {
      const std::optional<tilegate_request> given = read_sized(sized);
      given ? read(*given) : void(fault_ = &wrong_size);
    } catch (const std::exception&) {
      fault_ = &no_memory;
    }
  }
  RequestView(const RequestView&) = delete;
  RequestView& operator=(const RequestView&) = delete;

  /// The answer to a request that cannot be read; else null.
  tilegate_admission* fault() const { return fault_; }

  const http::Request& request() const { return request_; }

 private:
  using Fields = absl::InlinedVector<http::Field, 32>;

  void read(const tilegate_request& given) {
    if (given.method.size != 0) request_.method = view(given.method);
    request_.target = view(given.target);
    request_.headers = view(given.headers, given.header_count, headers_);
    request_.body = view(given.body);
    request_.consumer = view(given.consumer);
    request_.tier = view(given.tier);
    request_.session = view(given.session);
    request_.domain = view(given.domain);
    const auto parameters = view(given.parameters, given.parameter_count, parameters_);
    if (given.parameters != nullptr) request_.parameters = parameters;

    if (given.peer != nullptr) {
      request_.peer = address_of(*given.peer);
    } else if (const std::string_view text = view(given.peer_text); !text.empty()) {
      request_.peer = Address::parse(text.substr(0, text.find('%')));  // Drops an IPv6 zone.
      if (!request_.peer) fault_ = &wrong_peer;
    }
  }

  std::string_view view(tilegate_text text) {
    if (text.data != nullptr) return {text.data, text.size};
    if (text.size != 0) fault_ = &null_pointer;
    return "";
  }

  absl::Span<const http::Field> view(const tilegate_field* fields, std::size_t count,
                                     Fields& views) {
    if (fields == nullptr) {
      if (count != 0) fault_ = &null_pointer;
      return {};
    }
    views.reserve(count);
    for (const tilegate_field& field : absl::MakeSpan(fields, count)) {
      views.push_back({view(field.name), view(field.value)});
    }
    return views;
  }

  http::Request request_;
  Fields headers_;
  Fields parameters_;
  tilegate_admission* fault_ = nullptr;
};

}  // namespace
}  // namespace tilegate::c

size_t tilegate_needs_body(tilegate_filter* filter, const tilegate_request* request) {
  const tilegate::c::RequestView view(request);
  if (view.fault() != nullptr || !filter->filter.needs_body(view.request())) return 0;
  return std::min(filter->max_body_size, SIZE_MAX - 1) + 1;
}

// Both forms allocate before they charge, so that no charge is left without its admission.

tilegate_admission* tilegate_admit(tilegate_filter* filter, const tilegate_request* request) {
  const tilegate::c::RequestView view(request);
  if (view.fault() != nullptr) return view.fault();
  auto* const admission = new (std::nothrow) tilegate_admission;
  if (admission == nullptr) return &tilegate::c::no_memory;
  admission->core.emplace(filter->filter.admit(view.request()));
  return admission;
}

void tilegate_admit_async(tilegate_filter* filter, const tilegate_request* request,
                          tilegate_admit_callback* done, void* context) {
  const tilegate::c::RequestView view(request);
  if (view.fault() != nullptr) return done(context, view.fault());
  std::function<void(tilegate::http::Admission)> deliver;
  tilegate_admission* admission = nullptr;
  try {
    admission = new tilegate_admission;
    deliver = [admission, done, context](tilegate::http::Admission decided) {
      admission->core.emplace(std::move(decided));
      done(context, admission);
    };
  } catch (const std::bad_alloc&) {
    delete admission;
    return done(context, &tilegate::c::no_memory);
  }
  filter->filter.admit(view.request(), std::move(deliver));
}
