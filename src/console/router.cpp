#include "console/router.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "admin/error.hpp"
#include "console/assets.hpp"

namespace tilegate::console {
namespace {

using Operation = std::function<Reply(Call&)>;

std::map<std::string, Operation> operations_by_id() {
  std::map<std::string, Operation> all = {
      {"create_key", create_key},           {"put_key", put_key},
      {"delete_key", delete_key},           {"rotate_key", rotate_key},
      {"list_versions", list_versions},     {"get_version", get_version},
      {"restore_version", restore_version}, {"get_session", get_session},
      {"list_usage", list_usage},           {"download_usage", download_usage},
      {"get_history", get_history},         {"create_adjustment", create_adjustment},
      {"list_refusals", list_refusals},     {"replay_refusal", replay_refusal},
      {"get_account", get_account},         {"get_account_history", get_account_history}};
  using admin::EntryKind;
  for (const EntryKind kind : {EntryKind::tier, EntryKind::consumer, EntryKind::group,
                               EntryKind::domain, EntryKind::channel}) {
    const std::string noun(to_string(kind));
    all["list_" + noun + "s"] = [kind](Call& call) { return list_entries(call, kind); };
    all["get_" + noun] = [kind](Call& call) { return get_entry(call, kind); };
    all["put_" + noun] = [kind](Call& call) { return put_entry(call, kind); };
    all["delete_" + noun] = [kind](Call& call) { return delete_entry(call, kind); };
  }
  return all;
}

/// The values of the pattern's `{parameters}`, if the path matches it.
std::optional<std::map<std::string, std::string>> match_path(
    const std::vector<std::string>& pattern, const std::vector<std::string>& path) {
  if (pattern.size() != path.size()) return std::nullopt;
  std::map<std::string, std::string> names;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (pattern[i].front() == '{' && !path[i].empty()) {
      names[pattern[i].substr(1, pattern[i].size() - 2)] = path[i];
    } else if (pattern[i] != path[i]) {
      return std::nullopt;
    }
  }
  return names;
}

/// The page holds no data: until it has a token, it can only ask for one.
Reply page_file(const Request& request, bool for_customers) {
  const std::string name = absl::StrJoin(request.path, "/");
  const auto reply = [](const char* type, Asset asset) {
    return Reply{200, type, std::string(content_of(asset))};
  };
  if (request.method == "GET") {
    if (name.empty()) {
      return {200, "text/html; charset=utf-8",
              fmt::format(fmt::runtime(content_of(Asset::index)),
                          fmt::arg("title", for_customers ? "Your map usage" : "tilegate console"),
                          fmt::arg("page", for_customers ? "account" : "console"))};
    }
    if (name == "page.js") return reply("text/javascript; charset=utf-8", Asset::script);
    if (name == "page.css") return reply("text/css; charset=utf-8", Asset::style);
  }
  throw Problem(404, "there is no such page");
}

}  // namespace

Router::Router(Site& site, Users* users)
    : site_(site),
      users_(users),
      description_(admin::tree_json(
          *admin::parse_content(std::string(content_of(Asset::openapi)), "openapi.yaml")
               .document->root)) {
  description_.erase("x-parts");
  for (const auto& path : description_.at("paths").items()) {
    for (const auto& each : path.value().items()) {
      if (each.key() == "parameters") continue;
      // Only the customers' operations have a `security` of their own.
      if (each.value().contains("security") != (users == nullptr)) continue;
      add_route(path.key(), each.key(), each.value());
    }
  }
}

void Router::add_route(const std::string& path, const std::string& method, const Json& operation) {
  static const std::map<std::string, Operation> kOperations = operations_by_id();
  Route& route = routes_.emplace_back();
  route.method = absl::AsciiStrToUpper(method);
  route.path = absl::StrSplit("api/v1" + path, '/');
  for (const Json& parameter : operation.value("parameters", Json::array())) {
    if (parameter.at("in") == "query") route.parameters.push_back(parameter.at("name"));
  }
  const std::string id = operation.at("operationId");
  route.operation = id == "get_openapi"
                        ? Operation([this](Call&) { return json_reply(description_); })
                        : kOperations.at(id);
}

Reply Router::answer(const Request& request) const try {
  const bool is_api = !request.path.empty() && request.path.front() == "api";
  return is_api ? answer_api(request) : page_file(request, users_ == nullptr);
} catch (const Problem& problem) {
  return problem.reply();
} catch (const admin::Error& error) {
  return Problem(error.status()).reply();
} catch (const std::exception& error) {
  fmt::print(stderr, "A request failed: {}\n", error.what());
  return Problem(500, "the request failed; the console's log says why").reply();
}

Reply Router::answer_api(const Request& request) const {
  require_same_origin(request);
  Call call{site_, request, users_ != nullptr ? users_->identify(request) : User{}, {}};
  std::vector<std::string> methods;
  for (const Route& route : routes_) {
    auto names = match_path(route.path, request.path);
    if (!names) continue;
    methods.push_back(route.method);
    if (route.method != request.method) continue;
    call.names = std::move(*names);
    return run(route, call);
  }
  if (methods.empty()) throw Problem(404, "the API has no such path");
  throw Problem(405, "this path does not take that method")
      .with("Allow", absl::StrJoin(methods, ", "));
}

Reply Router::run(const Route& route, Call& call) {
  if (route.method != "GET" && !call.user.is_admin) {
    throw Problem(403, "a viewer may look, but only an admin may make changes");
  }
  // A parameter that is ignored, such as a mistyped `dry_run`, could do harm.
  for (const auto& [name, value] : call.request.query) {
    const std::vector<std::string>& known = route.parameters;
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    throw Problem(400, known.empty() ? "this request takes no parameters"
                                     : "this request takes only these parameters: " +
                                           absl::StrJoin(known, ", "));
  }
  return route.operation(call);
}

}  // namespace tilegate::console
