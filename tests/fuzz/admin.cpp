// The options and files that an operator gives to the programs, other than policies and logs.

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "admin/audit_search.hpp"
#include "admin/editing/render.hpp"
#include "cli/init/site_policy.hpp"
#include "cli/simulate/expectation.hpp"
#include "cli/simulate/load_option.hpp"
#include "console/token_file.hpp"
#include "fuzz/targets.hpp"
#include "host/endpoint.hpp"
#include "store/file/options.hpp"
#include "store/redis/options.hpp"
#include "store/remote/decorate.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/policy/load.hpp"

namespace tilegate::fuzz {
namespace {

/// Takes a URL's options as `open_store` does, and opens nothing. The result is Redis's password.
absl::StatusOr<std::string> read_store_url(std::string_view text) {
  absl::StatusOr<detail::StoreUrl> url = detail::StoreUrl::parse(text);
  if (!url.ok()) return url.status();
  if (url->scheme() == "file") {
    const std::string path = url->path();
    detail::take_file_options(*url);
    if (absl::Status status = url->finish(); !status.ok()) return status;
    require(!path.empty(), "a file's URL names a file");
    return std::string();
  }
  detail::StoreUrl copy = *url;
  for (const char* option : {"password_file", "password_env", "sentinel_password_file",
                             "sentinel_password_env", "tls_ca_file", "tls_cert_file"}) {
    if (copy.take_text(option)) return absl::CancelledError("it would read any file or variable");
  }
  remote::take_decorator_options(*url);
  const absl::StatusOr<redis::Options> options = redis::read_options(*url);
  if (!options.ok()) return options.status();
  require(!options->addresses.empty(), "a Redis URL names a server");
  return options->credentials.password;
}

bool try_store_url(std::string_view input) {
  const auto pasted = read_store_url(fmt::format("redis://:{}ThePassword@localhost", input));
  require(pasted.status().ToString().find("ThePassword") == input.npos,
          "no message holds a password, whatever signs it has");
  std::string escaped;
  for (const char each : input) escaped += fmt::format("%{:02X}", static_cast<std::uint8_t>(each));
  const auto password = read_store_url(fmt::format("redis://:{}@localhost", escaped));
  require(password.ok() ? *password == input : input.find('\0') != input.npos,
          "an escaped password reads back");
  return read_store_url(input).ok();
}

bool try_load_option(std::string_view input) {
  const analysis::LoadSpec load = cli::parse_load_spec(input);
  require(load.count >= 1 && load.rate > 0 && load.rate <= 100'000 && load.scale >= 1 &&
              load.min_zoom >= 0 && load.min_zoom <= load.max_zoom && load.max_zoom <= kMaxZoom &&
              load.area.west < load.area.east && load.area.south < load.area.north,
          "a load is within its ranges");
  return true;
}

bool try_expect_option(std::string_view input) {
  const cli::Expectation expectation(std::string(input), /*with_baseline=*/true);
  require(!expectation.check({}).met, "no expectation is met without a request");
  cli::CallerRecord caller;
  caller.name = "192.0.2.1";
  caller.load = "viewer";
  caller.tally.requests = 10;
  const cli::Finding finding = expectation.check({&caller});
  const std::string opposite = absl::StrReplaceAll(
      finding.expectation,
      {{"==", "!="}, {"!=", "=="}, {"<=", ">"}, {">=", "<"}, {"<", ">="}, {">", "<="}});
  if (!finding.value) return false;
  require(cli::Expectation(opposite, true).check({&caller}).met != finding.met,
          "either an expectation or its opposite is met");
  return true;
}

bool try_listen_option(std::string_view input) {
  const auto endpoint = host::Endpoint::parse(std::string(input));
  if (!endpoint) return false;
  const auto again = host::Endpoint::parse(endpoint->to_string());
  require(again && again->port == endpoint->port, "an endpoint's port reads back");
  return true;
}

bool try_trace_option(std::string_view input) {
  const auto trace = admin::Trace::parse(std::string(input));
  if (!trace) return false;
  const auto again = admin::Trace::parse(trace->id);
  require(again && again->id == trace->id, "a trace's id reads back");
  return true;
}

bool try_capabilities(std::string_view input) {
  static const test::TempDir folder;
  cli::SitePolicy site;
  site.catalogue.read(folder.write("capabilities.xml", std::string(input)));
  const auto policy = parse_policy(site.text()).value();
  const auto& layers = policy->definition().domains.at(0).settings.cost.value().layers;
  require(layers.size() <= site.catalogue.layers.size() + site.catalogue.groups.size(),
          "no name adds a layer of its own to the policy");
  for (const auto& [name, layer] : layers) {
    require(site.catalogue.layers.count(name) + site.catalogue.groups.count(name) > 0,
            "a layer's name reads back from the policy");
  }
  return true;
}

bool try_token_file(std::string_view input) try {
  const std::vector<console::User> users = console::parse_token_file(input, "tokens");
  for (const console::User& user : users) {
    require(user.digest.empty() || user.digest.size() == 64, "a digest is whole");
    require(user.name.find_first_of(" \t\r\n#") == input.npos, "a name is one word");
    for (const console::User& other : users) {
      const bool has_same_token = !user.digest.empty() && user.digest == other.digest;
      require(!has_same_token || (user.name == other.name && user.is_admin == other.is_admin),
              "a token has one name and one role");
    }
  }
  return !users.empty();
} catch (const admin::Error& error) {
  require_no_key_in(error.what());
  return false;
}

void require_saved_as_checked(const admin::TreeNode& tree) {
  const admin::FileContent rendered = admin::render_yaml(tree, "policy.yaml");
  const auto parsed =
      admin::catch_errors([&] { return admin::parse_content(rendered.text, "policy.yaml"); });
  require(parsed.ok() && admin::same_tree(parsed->document->root, rendered.document->root) &&
              admin::same_tree(parsed->document->root, &tree),
          "servers read the tree that the console has checked");
}

/// The JSON that the console is sent on the first line, and then the YAML that it replaces.
bool try_console_edit(std::string_view input) {
  const auto is_shallow = [](int depth, auto /*event*/, const auto& /*value*/) {
    return depth <= 16;  // As the console demands.
  };
  const auto sent = admin::Json::parse(detail::take_until(input, '\n'), is_shallow, false);
  const admin::FileContent old = admin::parse_content(std::string(input), "policy.yaml");
  const admin::TreeNode* const root = old.document->root;
  // Aliases can stand for more than the budget of a small input allows.
  if (root == nullptr || root->children.empty() || old.document->values > 10'000) return false;
  require_saved_as_checked(*root);
  admin::Draft draft;
  require_saved_as_checked(*draft.from_json(admin::tree_json(*root), root));
  if (sent.is_object()) require_saved_as_checked(*draft.from_json(sent, root));
  return sent.is_object();
}

}  // namespace

bool try_admin(std::string_view input) try {
  static const std::map<char, Target> kParsers = {
      {'c', try_capabilities}, {'e', try_console_edit}, {'h', try_listen_option},
      {'k', try_token_file},   {'l', try_load_option},  {'t', try_trace_option},
      {'u', try_store_url},    {'x', try_expect_option}};
  return try_by_letter(kParsers, input);
} catch (const cli::BadUsage& failure) {
  require(*failure.what() != '\0', "an error has a message");
  return false;
} catch (const admin::Error& error) {
  require(*error.what() != '\0', "an error has a message");
  return false;
}

}  // namespace tilegate::fuzz
