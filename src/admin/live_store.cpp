#include "admin/live_store.hpp"

#include <unistd.h>

#include "admin/error.hpp"
#include "admin/text.hpp"
#include "store/descriptor.hpp"
#include "store/store_url.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::admin {

std::optional<std::string> store_file(const std::string& url) {
  absl::StatusOr<detail::StoreUrl> parsed = detail::StoreUrl::parse(url);
  if (!parsed.ok() || parsed->scheme() != "file") return std::nullopt;
  return parsed->path();
}

absl::StatusOr<std::shared_ptr<CounterStore>> open_live_store(const std::string& url) {
  const absl::StatusOr<detail::StoreUrl> parsed = detail::StoreUrl::parse(url);
  if (url.empty() || (parsed.ok() && parsed->scheme() == "memory")) {
    return absl::FailedPreconditionError(
        "a memory: store lives in one server, which counts by itself and forgets at a restart; "
        "read that server's /metrics, or give it a file: or redis: store");
  }
  const std::optional<std::string> file = store_file(url);
  if (file && !file->empty() && access(file->c_str(), F_OK) != 0) {
    return detail::file_failure("open the store file", *file);
  }
  return open_store(url);
}

std::vector<Usage> read_meters(CounterStore& store, Month month, const std::string& consumer) {
  if (store.admin() == nullptr) throw Error("this store cannot list its meters");
  return required(consumer.empty() ? store.admin()->usage(month)
                                   : store.admin()->usage_of_consumer(month, consumer));
}

Month metered_month(std::optional<Month> wanted, const Calendar& calendar, UnixSeconds now) {
  const Month month = wanted.value_or(calendar.month(now));
  if (month.index > calendar.month(now).index) throw Error(month_text(month) + " has not begun");
  if (meter_expiry(month) <= now) {
    throw Error(month_text(month) + " is gone: a meter is kept for 13 months after its end");
  }
  return month;
}

}  // namespace tilegate::admin
