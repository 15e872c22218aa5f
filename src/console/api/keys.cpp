// A consumer's API keys. A new key leaves here in one reply, and only its digest is kept.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "admin/error.hpp"
#include "console/api/saving.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::console {
namespace {

Json::iterator find_key(Json& keys, const std::string& name) {
  return std::find_if(keys.begin(), keys.end(), [&](const Json& key) {
    return key.is_object() && key.value("name", Json()) == name;
  });
}

Json::iterator require_key(Json& keys, const std::string& name) {
  const auto found = find_key(keys, name);
  if (found != keys.end()) return found;
  throw Problem(404, fmt::format("this consumer has no key {}", detail::quote(name)));
}

std::string free_key_name(Json& keys, const std::string& stem) {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}-{}", stem, number);
    if (find_key(keys, name) == keys.end()) return name;
  }
}

Json key_settings(const Request& request) {
  Json settings = request.json_object();
  settings.erase(kConsoleMember);
  if (settings.contains("key")) throw Problem(422, "a policy holds no keys; leave `key` out");
  return settings;
}

/// `change` edits the list of keys, and returns the one to answer with. `secret` may be empty.
Reply save_keys(Call& call, const std::string& summary, const std::string& secret,
                const std::function<Json(Json& keys)>& change) {
  const admin::EntryId id{admin::EntryKind::consumer, call.names.at("name")};
  Json answer;
  const Saved saved =
      save_entry(call, id, summary, [&](const admin::Snapshot& snapshot, Json entry) {
        require_entry(snapshot, id);
        Json& keys = entry["keys"];
        if (!keys.is_array()) keys = keys.is_object() ? Json::array({keys}) : Json::array();
        answer = change(keys);
        if (keys.empty()) entry.erase("keys");
        return entry;
      });
  if (!secret.empty()) answer["key"] = secret;
  return saved_reply(saved, id, std::move(answer), secret.empty() ? 200 : 201);
}

std::string key_summary(const Call& call, std::string_view verb) {
  return fmt::format("{} the key {} of", verb, detail::quote(call.names.at("key")));
}

}  // namespace

Reply create_key(Call& call) {
  Json key = key_settings(call.request);
  if (key.contains("sha256")) throw Problem(422, "the console makes the key; leave `sha256` out");
  if (!key.value("name", Json("")).is_string()) throw Problem(422, "`name` must be text");
  const std::string secret = admin::required(generate_api_key());
  key["sha256"] = admin::digest_text(secret);
  return save_keys(call, "Made a key for", secret, [&](Json& keys) {
    if (key.value("name", "").empty()) key["name"] = free_key_name(keys, "key");
    if (find_key(keys, key["name"]) != keys.end()) {
      throw Problem(409, "this consumer already has a key of that name");
    }
    keys.push_back(key);
    return key;
  });
}

Reply put_key(Call& call) {
  if (call.request.body.empty()) throw Problem(400, "send all of the key's settings as the body");
  Json settings = key_settings(call.request);
  return save_keys(call, key_summary(call, "Changed"), "", [&](Json& keys) {
    Json& key = *require_key(keys, call.names.at("key"));
    for (const char* fixed : {"name", "sha256"}) {
      if (!settings.contains(fixed)) settings[fixed] = key[fixed];
      if (settings[fixed] == key[fixed]) continue;
      throw Problem(422, fmt::format("a key's `{}` cannot be changed", fixed));
    }
    return key = settings;
  });
}

Reply delete_key(Call& call) {
  return save_keys(call, key_summary(call, "Revoked"), "", [&](Json& keys) {
    keys.erase(require_key(keys, call.names.at("key")));
    return Json::object();
  });
}

Reply rotate_key(Call& call) {
  const Json options = call.request.json_object();
  if (options.size() > options.count("old_key_expires")) {
    throw Problem(422, "the body may have only `old_key_expires`");
  }
  const std::string secret = admin::required(generate_api_key());
  return save_keys(call, key_summary(call, "Rotated"), secret, [&](Json& keys) {
    // The new key takes over the name, under which its usage and limits are counted.
    const std::string& name = call.names.at("key");
    Json& key = *require_key(keys, name);
    Json old = key;
    key["sha256"] = admin::digest_text(secret);
    Json fresh = key;
    if (const Json expires = options.value("old_key_expires", Json()); !expires.is_null()) {
      old.update({{"name", free_key_name(keys, name + "-old")}, {"expires", expires}});
      keys.push_back(std::move(old));
    }
    return fresh;
  });
}

}  // namespace tilegate::console
