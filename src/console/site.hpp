#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "admin/editing/policy_editor.hpp"
#include "console/throttle.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::console {

/// The policy, the store and the audit trail that the console works on. Thread-safe.
class Site {
 public:
  /// Throws `admin::Error` if the policy is invalid.
  Site(const admin::EditorOptions& options, std::string store_url)
      : editor_(options), audit_(options.audit), store_url_(std::move(store_url)) {}

  admin::PolicyEditor& editor() { return editor_; }
  std::shared_ptr<const admin::Snapshot> snapshot() { return editor_.state().snapshot; }
  const std::string& audit() const { return audit_; }
  Throttle& key_throttle() { return key_throttle_; }

  /// Opens it at first use, so that the console can start before the servers. Throws `admin::Error`
  /// with `Unavailable`.
  const std::shared_ptr<CounterStore>& store();

  /// A filter on the present policy. The console asks it only for balances, and charges nothing.
  const http::Filter& filter();

 private:
  admin::PolicyEditor editor_;
  const std::string audit_;
  const std::string store_url_;
  Throttle key_throttle_;
  std::mutex mutex_;  // Guards the setting of what follows, which happens once.
  std::shared_ptr<CounterStore> store_;
  std::optional<http::Filter> filter_;
};

}  // namespace tilegate::console
