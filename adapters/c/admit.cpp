// From a C request to an admission.

#include <sys/socket.h>

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

#include "handles.hpp"
#include "host/peer.hpp"
#include "sized.hpp"

namespace tilegate::c {
namespace {

// A fault is answered like a refusal, so a host has no error path on which to serve for free.
tilegate_admission no_memory({503, "The server is out of memory."});
tilegate_admission wrong_size(
    {500, "tilegate_request has a wrong size, or sets a member that this library does not know."});
tilegate_admission null_pointer({500, "tilegate_request has a null pointer with a size above 0."});
tilegate_admission wrong_peer({500, "tilegate_request.peer_text is not a bare IP address."});
tilegate_admission wrong_options(
    {500, "tilegate_wait_options has a wrong size, or sets what this library does not know."});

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
      request_.peer = host::address_of(given.peer);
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

/// None if they are not filled in as described.
std::optional<WaitOptions> read_wait_options(const tilegate_wait_options* sized) noexcept {
  WaitOptions options;
  if (sized == nullptr) return options;
  const std::optional<tilegate_wait_options> given = read_sized(sized);
  constexpr std::uint64_t kFlags = TILEGATE_WAIT_DEFER_SLOT | TILEGATE_WAIT_NONE;
  if (!given || (given->flags & ~kFlags) != 0) return std::nullopt;
  if (given->max_wait_us != 0) {
    options.max_wait =
        static_cast<Micros>(std::min<std::uint64_t>(given->max_wait_us, kLongestWait));
  }
  if ((given->flags & TILEGATE_WAIT_NONE) != 0) options.max_wait = 0;
  options.defer_slot = (given->flags & TILEGATE_WAIT_DEFER_SLOT) != 0;
  options.workers = given->workers;
  if (given->client_disconnected != nullptr) {
    // Two pointers fit into a `std::function`, which therefore does not allocate.
    options.client_disconnected = [ask = given->client_disconnected,
                                   context = given->client_context] { return ask(context); };
  }
  return options;
}

// Every form allocates before it charges, so that no charge is left without its admission.

/// Returns what `admit(request)` decides.
template <class Admit>
tilegate_admission* admit_blocking(const tilegate_request* request, const Admit& admit) noexcept {
  const RequestView view(request);
  if (view.fault() != nullptr) return view.fault();
  auto* const admission = new (std::nothrow) tilegate_admission;
  if (admission == nullptr) return &no_memory;
  admission->core.emplace(admit(view.request()));
  return admission;
}

using Deliver = std::function<void(http::Admission)>;

/// Puts a decision in `admission`, and hands that to the host. Empty if memory runs out.
Deliver deliver_in(tilegate_admission* admission, tilegate_admit_callback* done,
                   void* context) noexcept try {
  return [admission, done, context](http::Admission decided) {
    admission->core.emplace(std::move(decided));
    done(context, admission);
  };
} catch (const std::bad_alloc&) {
  return {};
}

/// Calls `admit(request, deliver)`, or else `done` with a fault.
template <class Admit>
void admit_with_callback(const tilegate_request* request, tilegate_admit_callback* done,
                         void* context, const Admit& admit) noexcept {
  const RequestView view(request);
  if (view.fault() != nullptr) return done(context, view.fault());
  auto* const admission = new (std::nothrow) tilegate_admission;
  Deliver deliver = admission != nullptr ? deliver_in(admission, done, context) : nullptr;
  if (deliver) return admit(view.request(), std::move(deliver));
  delete admission;
  done(context, &no_memory);
}

/// Takes the decision out of an admission that is about to get a new one.
http::Admission take_decision(tilegate_admission& admission) noexcept {
  admission.headers.clear();
  admission.fact_text.clear();
  return *std::move(admission.core);
}

/// Refunds and frees an admission that cannot wait for its slot, and returns `fault` in its place.
tilegate_admission* replace_with(tilegate_admission& fault,
                                 tilegate_admission* admission) noexcept {
  Result result;
  result.status = fault.fault.status;
  result.failed = true;
  result.work_began = false;
  admission->core->settle(result);
  delete admission;
  return &fault;
}

}  // namespace
}  // namespace tilegate::c

size_t tilegate_needs_body(tilegate_filter* filter, const tilegate_request* request) {
  const tilegate::c::RequestView view(request);
  if (view.fault() != nullptr || !filter->filter.needs_body(view.request())) return 0;
  return std::min(filter->max_body_size, SIZE_MAX - 1) + 1;
}

tilegate_admission* tilegate_admit(tilegate_filter* filter, const tilegate_request* request) {
  return tilegate::c::admit_blocking(request,
                                     [&](const auto& view) { return filter->filter.admit(view); });
}

void tilegate_admit_async(tilegate_filter* filter, const tilegate_request* request,
                          tilegate_admit_callback* done, void* context) {
  tilegate::c::admit_with_callback(request, done, context, [&](const auto& view, auto deliver) {
    filter->filter.admit(view, std::move(deliver));
  });
}

tilegate_admission* tilegate_admit_or_wait(tilegate_filter* filter, const tilegate_request* request,
                                           const tilegate_wait_options* options) {
  const auto given = tilegate::c::read_wait_options(options);
  if (!given) return &tilegate::c::wrong_options;
  return tilegate::c::admit_blocking(
      request, [&](const auto& view) { return filter->filter.admit_or_wait(view, *given); });
}

tilegate_wait* tilegate_admit_or_wait_async(tilegate_filter* filter,
                                            const tilegate_request* request,
                                            const tilegate_wait_options* options,
                                            tilegate_admit_callback* done, void* context) {
  const auto given = tilegate::c::read_wait_options(options);
  auto* const wait = given ? new (std::nothrow) tilegate_wait : nullptr;
  if (wait == nullptr) {
    done(context, given ? &tilegate::c::no_memory : &tilegate::c::wrong_options);
    return nullptr;
  }
  tilegate::c::admit_with_callback(request, done, context, [&](const auto& view, auto deliver) {
    wait->handle = filter->filter.admit_or_wait(view, *given, std::move(deliver));
  });
  return wait;
}

tilegate_admission* tilegate_wait_for_slot(tilegate_admission* admission,
                                           const tilegate_wait_options* options) {
  if (!tilegate_admission_needs_slot(admission)) return admission;
  const auto given = tilegate::c::read_wait_options(options);
  if (!given) return tilegate::c::replace_with(tilegate::c::wrong_options, admission);
  admission->core.emplace(
      tilegate::http::Filter::wait_for_slot(tilegate::c::take_decision(*admission), *given));
  return admission;
}

tilegate_wait* tilegate_wait_for_slot_async(tilegate_admission* admission,
                                            const tilegate_wait_options* options,
                                            tilegate_admit_callback* done, void* context) {
  if (!tilegate_admission_needs_slot(admission)) {
    done(context, admission);
    return nullptr;
  }
  const auto given = tilegate::c::read_wait_options(options);
  tilegate::c::Deliver deliver = tilegate::c::deliver_in(admission, done, context);
  auto* const wait = given && deliver ? new (std::nothrow) tilegate_wait : nullptr;
  if (wait == nullptr) {
    tilegate_admission& fault = given ? tilegate::c::no_memory : tilegate::c::wrong_options;
    done(context, tilegate::c::replace_with(fault, admission));
    return nullptr;
  }
  wait->handle = tilegate::http::Filter::wait_for_slot(tilegate::c::take_decision(*admission),
                                                       *given, std::move(deliver));
  return wait;
}

void tilegate_wait_cancel(tilegate_wait* wait) {
  // It keeps the waiter alive by itself, so the callback may free `wait`.
  if (wait != nullptr) wait->handle.cancel();
}

void tilegate_wait_free(tilegate_wait* wait) { delete wait; }
