#include "console/site.hpp"

#include "admin/error.hpp"
#include "admin/live_store.hpp"

namespace tilegate::console {

const std::shared_ptr<CounterStore>& Site::store() {
  const std::lock_guard lock(mutex_);
  if (store_) return store_;
  const auto opened = admin::open_live_store(store_url_);
  if (!opened.ok()) throw admin::Error(absl::UnavailableError(opened.status().message()));
  return store_ = *opened;
}

const http::Filter& Site::filter() {
  const std::shared_ptr<CounterStore>& counters = store();
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const Policy> policy = snapshot()->policy();
  if (!filter_) filter_.emplace(std::make_shared<Gate>(policy, counters));
  if (filter_->gate().policy() != policy) filter_->gate().replace_policy(policy);
  return *filter_;
}

}  // namespace tilegate::console
