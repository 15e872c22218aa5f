#include "store/remote/decorate.hpp"

#include <absl/strings/match.h>

#include <utility>

#include "store/file/file_store.hpp"
#include "store/remote/leases.hpp"
#include "store/remote/refusal_cache.hpp"

namespace tilegate::remote {
namespace {

absl::Status open_fallback(const std::string& url, FailModeOptions& options) {
  absl::StatusOr<detail::StoreUrl> parsed = detail::StoreUrl::parse(url);
  if (!parsed.ok()) return parsed.status();
  const std::string path = parsed->path();
  detail::FileStoreOptions file = detail::take_file_options(*parsed);
  file.initial_capacity /= 4;  // It holds no meters.
  if (absl::Status status = parsed->finish(); !status.ok()) return status;
  auto local = detail::open_file_store(path, file);
  if (!local.ok()) return local.status();
  auto journal = JournalRegion::in_file(path + ".journal", options.journal_capacity);
  if (!journal.ok()) return journal.status();
  options.local = *std::move(local);
  options.journal = *std::move(journal);
  return absl::OkStatus();
}

}  // namespace

DecoratorOptions take_decorator_options(detail::StoreUrl& url) {
  DecoratorOptions taken;
  taken.fallback = url.take_text("fallback");
  if (taken.fallback && !absl::StartsWithIgnoreCase(*taken.fallback, "file:")) {
    url.reject("write the fallback as fallback=file:PATH");
  }
  taken.journal_capacity = static_cast<std::uint32_t>(
      url.take_count("journal_capacity", 1, kMaxJournalCapacity).value_or(taken.journal_capacity));
  taken.refusal_cache =
      url.take_duration("refusal_cache", 0, kSecond).value_or(taken.refusal_cache);
  taken.lease = static_cast<Units>(url.take_count("lease", 0, kMaxUnits).value_or(0));
  const std::string upkeep = url.take_text("upkeep").value_or("thread");
  if (upkeep == "host") {
    taken.upkeep = UpkeepBy::host;
  } else if (upkeep != "thread") {
    url.reject("upkeep must be thread or host");
  }
  return taken;
}

absl::StatusOr<std::shared_ptr<CounterStore>> decorate(
    const std::shared_ptr<detail::LeasingStore>& store, const DecoratorOptions& decorators) {
  FailModeOptions options = {nullptr, nullptr, decorators.journal_capacity, decorators.upkeep};
  if (decorators.fallback) {
    absl::Status opened = open_fallback(*decorators.fallback, options);
    if (!opened.ok()) return opened;
  }
  std::shared_ptr<CounterStore> outer = wrap(store, [&inner = *store, options](CounterStore&) {
    return std::make_shared<FailModes>(inner, options);
  });
  if (decorators.refusal_cache > 0) {
    outer = with_refusal_cache(std::move(outer), decorators.refusal_cache);
  }
  if (decorators.lease > 0) {
    outer = with_leases(std::move(outer), *store, decorators.lease, decorators.upkeep);
  }
  return outer;
}

}  // namespace tilegate::remote
