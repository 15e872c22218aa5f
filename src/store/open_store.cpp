#include "tilegate/store/open_store.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <new>
#include <utility>

#include "store/file/file_store.hpp"
#include "store/history/file_history.hpp"
#include "store/open_redis.hpp"
#include "store/remote/decorate.hpp"
#include "store/remote/journaled_file_store.hpp"
#include "store/store_url.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate {
namespace {

using OpenedStore = absl::StatusOr<std::shared_ptr<CounterStore>>;

OpenedStore open_memory(detail::StoreUrl& url) {
  if (!url.location().empty() && url.location() != "//") url.reject("memory: takes only options");
  MemoryStoreOptions options;
  options.capacity = url.take_count("capacity", 1, detail::kMaxCapacity).value_or(options.capacity);
  options.anonymous_capacity = url.take_count("anonymous_capacity", 1, detail::kMaxCapacity)
                                   .value_or(options.anonymous_capacity);
  if (absl::Status status = url.finish(); !status.ok()) return status;
  try {
    return std::make_shared<MemoryStore>(options);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("store URL: there is no address space for the capacities");
  }
}

bool take_history_option(detail::StoreUrl& url) {
  const std::string value = url.take_text("history").value_or("off");
  if (value != "on" && value != "off") url.reject("history must be on or off");
  return value == "on";
}

OpenedStore open_file(detail::StoreUrl& url) {
  const std::string path = url.path();
  const detail::FileStoreOptions options = detail::take_file_options(url);
  const auto journal_capacity = url.take_count("journal_capacity", 1, remote::kMaxJournalCapacity);
  const bool keeps_history = take_history_option(url);
  if (absl::Status status = url.finish(); !status.ok()) return status;
  auto file = detail::open_file_store(path, options);
  if (!file.ok()) return file.status();
  std::shared_ptr<CounterStore> store = remote::with_journal(*file, journal_capacity);
  if (!keeps_history) return store;
  const detail::TableFile& table = (*file)->file();
  auto history =
      detail::open_file_history(table.absolute_path() + ".history", table.status_at_opening());
  if (!history.ok()) return history.status();
  store->set_history_store(*std::move(history));
  return store;
}

OpenedStore open_redis(detail::StoreUrl& url) {
  if (&tilegate_open_redis == nullptr) {
    return absl::UnimplementedError(
        "store URL: this program is built without the Redis stores; link it with tilegate::redis");
  }
  const remote::DecoratorOptions decorators = remote::take_decorator_options(url);
  const bool keeps_history = take_history_option(url);
  absl::StatusOr<std::shared_ptr<detail::LeasingStore>> store;
  tilegate_open_redis(url, store);
  if (!store.ok()) return store.status();
  OpenedStore decorated = remote::decorate(*store, decorators);
  if (decorated.ok() && keeps_history) (*decorated)->set_history_store((*store)->open_history());
  return decorated;
}

OpenedStore open_by_scheme(detail::StoreUrl& url) {
  if (url.scheme() == "memory") return open_memory(url);
  if (url.scheme() == "file") return open_file(url);
  if (absl::StartsWith(url.scheme(), "redis")) return open_redis(url);
  return absl::InvalidArgumentError(fmt::format(
      "store URL: there is no store {}:; there are memory:, file: and redis:", url.scheme()));
}

}  // namespace

OpenedStore open_store(std::string_view url) {
  absl::StatusOr<detail::StoreUrl> parsed = detail::StoreUrl::parse(url.empty() ? "memory:" : url);
  if (!parsed.ok()) return parsed.status();
  std::optional<std::string> pools = parsed->take_text("pools");
  if (!pools && parsed->scheme() == "file") pools = parsed->path() + ".pools";
  OpenedStore store = open_by_scheme(*parsed);
  if (store.ok() && pools) (*store)->set_pools_file(*std::move(pools));
  return store;
}

}  // namespace tilegate
