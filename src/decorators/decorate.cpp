#include "decorators/decorate.hpp"

#include <absl/strings/match.h>

#include <utility>

#include "decorators/leases.hpp"
#include "decorators/refusal_cache.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::decorators {
namespace {

constexpr std::uint64_t kMostJournalCapacity = 1 << 22;

absl::Status open_fallback(const std::string& url, FailModeOptions& options) {
  absl::StatusOr<detail::StoreUrl> parsed = detail::StoreUrl::parse(url);
  if (!parsed.ok()) return parsed.status();
  auto local = open_store(url);
  if (!local.ok()) return local.status();
  auto journal = JournalRegion::in_file(parsed->path() + ".journal", options.journal_capacity);
  if (!journal.ok()) return journal.status();
  options.local = *std::move(local);
  options.journal = *std::move(journal);
  return absl::OkStatus();
}

}  // namespace

Decoration take_decoration(detail::StoreUrl& url) {
  Decoration taken;
  taken.fallback = url.take_text("fallback");
  if (taken.fallback && !absl::StartsWithIgnoreCase(*taken.fallback, "file:")) {
    url.reject("write the fallback as fallback=file:PATH");
  }
  taken.journal_capacity = static_cast<std::uint32_t>(
      url.take_count("journal_capacity", 1, kMostJournalCapacity).value_or(taken.journal_capacity));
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

absl::StatusOr<std::shared_ptr<CounterStore>> decorate(std::shared_ptr<detail::Lessor> store,
                                                       const Decoration& decoration) {
  FailModeOptions options = {nullptr, nullptr, decoration.journal_capacity, decoration.upkeep};
  if (decoration.fallback) {
    absl::Status opened = open_fallback(*decoration.fallback, options);
    if (!opened.ok()) return opened;
  }
  detail::Lessor& lessor = *store;
  std::shared_ptr<CounterStore> outer = with_fail_modes(std::move(store), std::move(options));
  if (decoration.refusal_cache > 0) {
    outer = with_refusal_cache(std::move(outer), decoration.refusal_cache);
  }
  if (decoration.lease > 0) {
    outer = with_leases(std::move(outer), lessor, {decoration.lease, decoration.upkeep});
  }
  return outer;
}

}  // namespace tilegate::decorators
