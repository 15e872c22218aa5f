#pragma once

// The operations of openapi.yaml. Each may block, and throws a `Problem` or an `admin::Error`.

#include <map>
#include <string>

#include "console/access.hpp"
#include "console/site.hpp"

namespace tilegate::console {

struct Call {
  Site& site;
  const Request& request;
  User user;                                 ///< Nobody on the customers' address.
  std::map<std::string, std::string> names;  ///< The path's parameters.
};

/// Tiers, consumers, groups, domains and channels.
Reply list_entries(Call& call, admin::EntryKind kind);
Reply get_entry(Call& call, admin::EntryKind kind);
Reply put_entry(Call& call, admin::EntryKind kind);
Reply delete_entry(Call& call, admin::EntryKind kind);

Reply create_key(Call& call);
Reply put_key(Call& call);
Reply delete_key(Call& call);
Reply rotate_key(Call& call);

Reply list_versions(Call& call);
Reply get_version(Call& call);
Reply restore_version(Call& call);

Reply get_session(Call& call);
Reply list_usage(Call& call);
Reply download_usage(Call& call);
Reply get_history(Call& call);
Reply create_adjustment(Call& call);
Reply list_refusals(Call& call);
Reply replay_refusal(Call& call);

/// The rows of the usage history that the request asks for. An empty `consumer` adds up all.
Json history_json(Call& call, const std::string& consumer);

/// For customers, who are identified by their API key.
Reply get_account(Call& call);
Reply get_account_history(Call& call);

}  // namespace tilegate::console
