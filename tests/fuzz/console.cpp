// The console's API, as an admin and as a customer call it.

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <string>

#include "admin/error.hpp"
#include "console/router.hpp"
#include "fuzz/files.hpp"
#include "fuzz/header_lines.hpp"
#include "fuzz/targets.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/detail/text.hpp"
#include "tilegate/policy/load.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::fuzz {
namespace {

constexpr const char* kConsoleSecret = "tg_TheSecretOfAcmeAndOfTheAdmin";

/// A console with files of its own.
class ScratchConsole {
 public:
  /// A wrong token would make the console wait, so the right one is always sent.
  console::Reply answer(console::Request request) const {
    request.headers["authorization"] = fmt::format("Bearer {}", kConsoleSecret);
    const bool is_customer = request.path.size() > 2 && request.path[2] == "account";
    return (is_customer ? for_customers_ : for_operators_).answer(request);
  }

  bool has_first_policy() const { return content_of(policy_) == policy_text_; }
  bool has_valid_policy() const { return load_policy(policy_).ok(); }

 private:
  std::string made_store() const {
    std::string url =
        "file:" + folder_.path("counters") + "?capacity=64&anonymous_capacity=64&history=on";
    admin::required(open_store(url));
    return url;
  }

  std::string copied_audit() const {
    std::filesystem::copy(TILEGATE_TEST_DATA "/formats/v1/audit", folder_.path("audit"),
                          std::filesystem::copy_options::recursive);
    return folder_.path("audit");
  }

  const test::TempDir folder_;
  const std::string digest_ = admin::digest_text(kConsoleSecret);
  const std::string policy_text_ = R"(timezone: Europe/Zurich
quota_tier: [{name: Gold, rate: 20, burst: 600, limit: 5000, limit_unit: month}]
domains: [{name: map, channels: [{name: tiles, url_path: "/tiles/{z}/{x}/{y}.png"}]}]
security:
  - {name: bolt, quota_tier: Gold, billing_day: 31}
  - name: acme
    quota_tier: Gold
    keys:
      - name: web
        sha256: ")" + digest_ + "\"\n";
  const std::string policy_ = folder_.write("policy.yaml", policy_text_);
  console::Users users_{folder_.write("tokens", "alice admin " + digest_), {}};
  console::Site site_{{policy_, "", copied_audit(), ""}, made_store()};
  const console::Router for_operators_{site_, &users_};
  const console::Router for_customers_{site_, nullptr};
};

/// Nothing is decoded, since any byte can be written as it is.
console::Request console_request(std::string_view input) {
  console::Request request;
  request.method = detail::take_until(input, ' ');
  std::string_view query = detail::take_until(input, '\n');
  request.path = absl::StrSplit(fmt::format("api/v1{}", detail::take_until(query, '?')), '/');
  while (!query.empty()) {
    std::string_view value = detail::take_until(query, '&');
    const std::string_view name = detail::take_until(value, '=');
    request.query.emplace(name, value);
  }
  for (const auto& [name, value] : take_headers(input)) request.headers.emplace(name, value);
  request.body = input;
  return request;
}

}  // namespace

bool try_console(std::string_view input) {
  static std::unique_ptr<ScratchConsole> scratch;
  if (!scratch) scratch = std::make_unique<ScratchConsole>();
  const console::Request request = console_request(input);
  const console::Reply reply = scratch->answer(request);

  require(reply.status != 500, "a bad request is not the console's error");
  require(reply.content_type.find("json") == input.npos || admin::Json::accept(reply.body),
          "a JSON body is JSON");
  require(reply.body.find(kConsoleSecret) == input.npos || input.find(kConsoleSecret) != input.npos,
          "no reply holds the token");
  for (const auto& [name, value] : reply.headers) {
    require(value.find_first_of("\r\n") == value.npos, "a header is one line");
  }

  const bool has_succeeded = reply.status < 300;
  if (request.method == "GET" || !has_succeeded || request.parameter("dry_run") == "true") {
    require(scratch->has_first_policy(), "only a save changes the policy");
  } else {
    require(scratch->has_valid_policy(), "servers can load what the console has saved");
    scratch.reset();
  }
  return has_succeeded;
}

}  // namespace tilegate::fuzz
