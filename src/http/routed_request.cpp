#include "http/routed_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <new>
#include <utility>

#include "http/body.hpp"
#include "http/byte_ranges.hpp"
#include "http/message.hpp"
#include "protocols/path_template.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::http {
namespace {

/// The authority of a target in the form that clients send to proxies, which it removes.
std::string_view take_authority(std::string_view& path) {
  const std::size_t scheme = detail::starts_with(path, "/") ? path.npos : path.find("://");
  if (scheme == path.npos) return {};
  path.remove_prefix(scheme + 3);
  const std::string_view authority = detail::take_until(path, '/');
  return authority.substr(authority.rfind('@') + 1);
}

/// A request that there is no memory to read is too large.
template <typename Step>
void refuse_on_exception(Reading& reading, Step step) noexcept {
  try {
    step();
  } catch (const std::exception&) {
    reading.refuse({}, {}, 413);
  }
}

}  // namespace

RoutedRequest::RoutedRequest(const Request& request, const Policy& policy,
                             const FilterOptions& options) noexcept
    : request_(request), policy_(policy), options_(options), parameters_(reading_) {
  anticipate_key();
  try {
    read_target(request.target);
    find_account();
    route();
  } catch (const std::bad_alloc&) {
    reading_.refuse({}, {}, 414);
  }
}

[[gnu::always_inline, gnu::flatten]] inline void RoutedRequest::read_path(
    std::string_view path, detail::Segments& segments) {
  if (!detail::split_path(path, segments)) return;
  const detail::Decoded decoded =
      detail::percent_decode(path, detail::Plus::literal, reading_.text.allocate(path.size()));
  if (decoded.broken) reading_.refuse({}, "The path has a broken escape or a NUL.");
  segments.clear();
  detail::split_path(decoded.text, segments);
}

void RoutedRequest::read_target(std::string_view target) {
  if (target.size() > options_.max_target_size) {
    reading_.refuse({}, fmt::format("The URL is longer than {} bytes.", options_.max_target_size),
                    414);
    // Its start still tells the route, and with that the form and the CORS headers of the refusal.
    target = target.substr(0, options_.max_target_size);
  }
  std::string_view query = target;
  std::string_view path = detail::take_until(query, '?');
  destination_.host = take_authority(path);
  if (destination_.host.empty() && policy_.compiled().routes.any_has_host()) {
    destination_.host = header(request_, "host");
  }

  if (path.size() > kMaxPathSize) {
    reading_.refuse({}, fmt::format("The path is longer than {} bytes.", kMaxPathSize), 414);
    path = path.substr(0, kMaxPathSize);
  }
  if (request_.parameters) {
    for (const Field& field : *request_.parameters) parameters_.add(field.name, field.value);
  } else {
    parameters_.parse(query);
  }
  read_path(path, destination_.path);
  if (!policy_.compiled().key_prefix.empty()) remove_key_prefix(path);
  // Some servers drop what follows it, and some do not.
  if (target.find('#') != target.npos) reading_.refuse({}, "The URL has a '#'; write it as %23.");
}

/// Some hosts strip the prefix before they resolve `..` and escapes, some after, and some again and
/// again. A path for which that matters would be priced as one thing and served as another.
[[gnu::noinline]] void RoutedRequest::remove_key_prefix(std::string_view path) {
  const detail::Segments& prefix = policy_.compiled().key_prefix;
  detail::Segments& segments = destination_.path;
  if (!is_below_prefix(segments, prefix)) return;
  prefix_key_ = segments[prefix.size() - 1];
  segments.erase(segments.begin(), segments.begin() + static_cast<std::ptrdiff_t>(prefix.size()));
  const std::string_view rest = without_segments(path, prefix.size());
  detail::Segments as_stripped;
  read_path(rest, as_stripped);
  if (rest.empty() || as_stripped != segments || is_below_prefix(segments, prefix)) {
    reading_.refuse({}, "The path must begin with the key's prefix and a slash, and have it once.");
  }
}

void RoutedRequest::route() {
  const detail::CompiledPolicy& policy = policy_.compiled();
  const PolicyDefinition& definition = policy.definition;
  const std::string_view announced = preflight_method(request_);
  if (!announced.empty()) purpose_ = Purpose::preflight;
  destination_.method = announced.empty() ? request_.method : announced;

  std::string_view named_domain = request_.domain;
  if (named_domain.empty() && !definition.domain_header.empty() &&
      from_trusted_proxy(request_, definition.trusted_proxies)) {
    named_domain = last_header(request_, definition.domain_header);
  }

  if (destination_.path == policy.prices_path && !definition.prices_path.empty() &&
      (destination_.method == "GET" || destination_.method == "HEAD")) {
    return route_prices(named_domain);
  }
  policy.routes.find(destination_, parameters_, match_);
  if (match_.route == nullptr) {
    domain_ = domain_without_channel(named_domain);
    return;
  }
  const detail::ResolvedChannel& channel = policy.channels[match_.route->channel];
  domain_ = named_domain.empty() ? channel.domain : policy.find_domain(named_domain);
  if (domain_ != nullptr) channel_ = &channel;
}

void RoutedRequest::route_prices(std::string_view named_domain) {
  const detail::CompiledPolicy& policy = policy_.compiled();
  if (named_domain.empty()) named_domain = parameters_.value("domain");
  if (!named_domain.empty()) {
    domain_ = only_domain_ = policy.find_domain(named_domain);
    if (domain_ == nullptr) return;
  } else {
    // A page that may use one domain may read the prices.
    const std::string_view origin = header(request_, "origin");
    const auto admits = [origin](const detail::ResolvedDomain& domain) {
      return !origin.empty() && !domain.allowed_origin(origin).empty();
    };
    const auto admitting = std::find_if(policy.domains.begin(), policy.domains.end(), admits);
    const bool only_there = admitting != policy.domains.end() && !admits(policy.no_domain);
    domain_ = only_there ? &*admitting : &policy.no_domain;
  }
  if (purpose_ == Purpose::service) purpose_ = Purpose::prices;
}

const detail::ResolvedDomain* RoutedRequest::domain_without_channel(
    std::string_view named_domain) const {
  // Where channels give the prices, what slips between them must not be served for 1.
  const std::vector<Domain>& domains = policy_.definition().domains;
  const bool takes_anything =
      domains.empty() || std::any_of(domains.begin(), domains.end(), [&](const Domain& domain) {
        return domain.channels.empty() && domain.name == named_domain;
      });
  return takes_anything ? policy_.compiled().find_domain(named_domain) : nullptr;
}

bool RoutedRequest::is_free() const {
  return purpose_ != Purpose::service || (channel_ != nullptr && channel()->free);
}

bool RoutedRequest::is_read_as(Protocol protocol) const {
  if (channel_ == nullptr) return false;
  if (!request_.api_path || channel()->protocol == Protocol::path_template) {
    return protocol == channel()->protocol;
  }
  return protocol == (request_.api_path->empty() ? Protocol::ows : Protocol::ogcapi);
}

bool RoutedRequest::guards_against_ows() const {
  if (channel()->free) return true;
  // Where every request costs 1 there is nothing to gain, and `mode` is anyone's word.
  const bool only_counts = domain_->pricings.size() == 1 &&
                           domain_->pricings[0].basis == detail::PricingBasis::per_request;
  return channel()->protocol == Protocol::path_template && !only_counts;
}

bool RoutedRequest::reads_body() const {
  if (purpose_ != Purpose::service || channel_ == nullptr || !may_have_body(request_)) return false;
  if (guards_against_ows()) return channel()->kind != RequestKind::write;
  // MapServer also obeys an OWS request that is posted to a path of an OGC API.
  return channel()->protocol != Protocol::path_template;
}

bool RoutedRequest::needs_body() const {
  return reads_body() && declared_body_size(request_) <= options_.max_body_size;
}

void RoutedRequest::scan() noexcept {
  if (purpose_ != Purpose::service || channel_ == nullptr) return;
  refuse_on_exception(reading_, [this] { scan_channel(); });
}

void RoutedRequest::scan_channel() {
  const detail::UrlTemplate& url = match_.route->url;
  const bool by_template = channel()->free || channel()->protocol == Protocol::path_template;
  if (reads_body()) {
    const bool takes_json = by_template || is_read_as(Protocol::ogcapi);
    const OtherBodies others = takes_json ? OtherBodies::ignore : OtherBodies::refuse;
    xml_ = read_body(request_, options_.max_body_size, others, parameters_, reading_);
  }
  for (const auto& named : url.parameters()) {
    if (named.is_too_long_in(parameters_)) {
      reading_.refuse(named.name,
                      fmt::format("{} is longer than {} bytes.", named.name,
                                  detail::UrlTemplate::kMaxValueSize),
                      414);
    }
    parameters_.keyword(named.name);
  }

  awaits_reader_ = !by_template;
  if (awaits_reader_) return;
  if (guards_against_ows()) refuse_ows(url, parameters_, xml_, reading_);
  read_path_template(match_, *channel(), policy_.definition().grids, reading_);
  if (channel()->block_size) read_byte_ranges(request_, *channel(), reading_);
}

RoutedRequest::Read RoutedRequest::read() noexcept {
  awaits_reader_ = false;
  refuse_on_exception(reading_, [this] { read_protocol(reader_input(), reading_); });
  return {&reading_.request, flaw()};
}

void RoutedRequest::find_service() noexcept {
  if (!awaits_reader_) return;
  refuse_on_exception(reading_, [this] { read_service(reader_input(), reading_); });
}

protocols::ReaderInput RoutedRequest::reader_input() const {
  return {request_.method,
          destination_.path,
          parameters_,
          xml_,
          *channel(),
          options_.crs_resolver.get(),
          policy_.definition().grids,
          request_.api_path,
          reading_.flaw ? "" : request_.body};
}

void RoutedRequest::anticipate_key() {
  if (!request_.consumer.empty()) return;
  header_key_ = key_in_headers(request_, policy_.definition().identity);
  if (header_key_.key.empty()) return;
  header_fingerprint_ = detail::fingerprint_of(digest_api_key(header_key_.key));
  policy_.compiled().accounts_by_api_key.prefetch(header_fingerprint_);
}

void RoutedRequest::find_account() {
  if (header_key_.key.empty()) return;
  header_holder_ = policy_.compiled().find_holder(header_fingerprint_);
  // A policy may have the digest of a whole `Authorization` header.
  if (header_holder_.account == nullptr && !header_key_.whole.empty()) {
    header_holder_ = policy_.compiled().find_holder(digest_api_key(header_key_.whole));
  }
  __builtin_prefetch(header_holder_.account);
  if (header_holder_.key == nullptr) return;
  for (std::size_t offset = 0; offset < sizeof(detail::ResolvedKey); offset += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(header_holder_.key) + offset);
  }
}

void RoutedRequest::anticipate_charge(const CounterStore& store) {
  if (header_holder_.account == nullptr || channel_ == nullptr || is_free()) return;
  read_address();
  lookup_ = detail::look_up_key_holder(header_holder_, caller_, policy_, *domain_, store);
}

std::string_view RoutedRequest::key_in_target() const {
  if (!prefix_key_.empty()) return prefix_key_;
  const std::string_view key = key_in_parameters(parameters_, policy_.definition().identity);
  return key.empty() ? match_.captures[detail::Placeholder::key] : key;
}

void RoutedRequest::read_client() {
  caller_.origin = header(request_, "origin");
  if (caller_.origin.empty()) caller_.origin = header(request_, "referer");
  if (policy_.compiled().selects_clients) caller_.user_agent = header(request_, "user-agent");
}

void RoutedRequest::read_traceparent() { caller_.traceparent = header(request_, "traceparent"); }

void RoutedRequest::read_address() {
  caller_.address = client_address(request_, policy_.definition().trusted_proxies);
}

detail::Inquiry RoutedRequest::identity() {
  caller_.name = request_.consumer;
  if (!lookup_) read_address();
  caller_.tier = request_.tier;
  caller_.session = request_.session;
  detail::Inquiry inquiry = {caller_};
  detail::KeyHolder holder = header_holder_;
  bool has_key = !header_key_.key.empty();
  if (!has_key && request_.consumer.empty()) {
    const std::string_view key = key_in_target();
    has_key = !key.empty();
    if (has_key) holder = policy_.compiled().find_holder(digest_api_key(key));
  }
  if (holder.key != nullptr || policy_.compiled().selects_clients) read_client();
  inquiry.key_holder = holder.account;
  inquiry.key = holder.key;
  if (lookup_) inquiry.lookup = &*lookup_;
  inquiry.wrong_key = has_key && holder.account == nullptr;
  return inquiry;
}

detail::Inquiry::Flaw RoutedRequest::flaw() const {
  using Kind = detail::Inquiry::Flaw;
  // A preflight passes so that the page can read why the request itself is refused.
  if (!reading_.flaw || purpose_ == Purpose::preflight) return Kind::none;
  return reading_.flaw->status == 400 ? Kind::unreadable : Kind::oversized;
}

[[gnu::flatten]] detail::Inquiry RoutedRequest::inquiry() {
  detail::Inquiry inquiry = is_free() ? detail::Inquiry{caller_} : identity();
  inquiry.domain = domain_;
  inquiry.channel = channel_;
  if (is_free()) inquiry.purpose = detail::Inquiry::Purpose::free;
  inquiry.flaw = flaw();
  if (awaits_reader_) {
    inquiry.reader = this;
  } else {
    inquiry.request = &reading_.request;
  }
  return inquiry;
}

std::string_view RoutedRequest::allowed_origin() const {
  return settings().cors.empty() ? "" : settings().allowed_origin(header(request_, "origin"));
}

}  // namespace tilegate::http
