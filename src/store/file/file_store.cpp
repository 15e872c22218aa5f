#include "store/file/file_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <tuple>
#include <utility>

#include "store/file/maintenance.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::detail {

FileStore::FileStore(std::unique_ptr<MappedTable> table, FileStoreOptions options)
    : options_(std::move(options)),
      current_(new Version{std::move(table), std::make_shared<std::atomic<bool>>(false)}) {}

FileStore::~FileStore() {
  if (Maintenance* own = maintenance_.find()) own->close();
  for (const Version* version = current_; version != nullptr;) {
    delete std::exchange(version, version->previous);
  }
}

FileStore::Maintenance* FileStore::maintenance() noexcept try {
  return &maintenance_.get([&] { return std::make_shared<Maintenance>(*this); });
} catch (const std::bad_alloc&) {
  return nullptr;
}

void FileStore::replace_version(const Version& known, Version next) {
  next.previous = &known;
  auto made = std::make_unique<const Version>(std::move(next));
  const Version* expected = &known;
  if (current_.compare_exchange_strong(expected, made.get())) std::ignore = made.release();
}

const FileStore::Version& FileStore::refreshed() noexcept {
  const Version& known = current();
  if (!known.table->is_outgrown()) return known;
  completes([&] {
    auto larger = MappedTable::of(known.table->file(), options_.deadline);
    if (larger.ok())
      return replace_version(known, {*std::move(larger), known.detached, known.replacements});
    if (Maintenance* own = maintenance()) {
      own->log(LogLevel::error, std::string(from_absl(larger.status().message())));
    }
  });
  return current();
}

void FileStore::start() noexcept {
  Maintenance* own = maintenance();
  if (own == nullptr) return;
  own->start();
  started_in_ = generation_.load();
}

Receipt FileStore::charge_slow_path(const Charge& charge) noexcept {
  if (charge.intent != Intent::read && !is_in_use()) start();
  const Version& version = current();
  if (charge.intent == Intent::record && is_detached(version)) return {};
  Receipt receipt = version.table->charge(charge);
  handle_failure(version, charge, receipt);
  return receipt;
}

void FileStore::handle_failure(const Version& version, const Charge& charge,
                               Receipt& receipt) noexcept {
  if (receipt.status == ChargeStatus::unavailable) {
    if (const Version& latest = refreshed(); &latest != &version) {
      receipt = latest.table->charge(charge);
      return handle_failure(latest, charge, receipt);
    }
    const bool is_full = std::exchange(receipt.token, 0) == MappedTable::kNoRoom;
    if (Maintenance* own = maintenance())
      is_full ? own->note_full(*version.table) : own->note_stall(*version.table);
  } else if (is_detached(version)) {
    // The caller's journal bills it. This file must not bill it too, since it may be moved back.
    if (metered(charge, receipt)) {
      Receipt meter_only(ChargeStatus::charged);
      meter_only.overflowed = receipt.overflowed;
      version.table->refund_claim(charge, meter_only, {charge.now, 0, 0, charge.price.quota}, 0);
    }
    if (charge.intent == Intent::record) receipt = Receipt();
    receipt.degraded = true;
  }
}

bool FileStore::refund_claim(const Charge& charge, const Receipt& receipt, const Refund& back,
                             std::size_t claim) noexcept {
  const Version& version = refreshed();
  return !is_detached(version) && version.table->refund_claim(charge, receipt, back, claim);
}

void FileStore::refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept {
  refreshed().table->refund(charge, receipt, back);
}

void FileStore::refund_async(const Charge& charge, const Receipt& receipt, const Refund& back,
                             Callback done) noexcept {
  const bool made = refund_claim(charge, receipt, back, 0);
  done(Receipt(made ? ChargeStatus::charged : ChargeStatus::unavailable));
}

void FileStore::upkeep(Instant now) noexcept {
  Maintenance* own = maintenance();
  if (own == nullptr) return;
  // The thread may be waiting for a slow disk, which must not delay the notice of a deletion.
  completes(
      [&] { own->has_thread() || !is_in_use() ? own->check_path() : own->check_and_grow(now); });
}

void FileStore::flush_pending() noexcept {
  if (Maintenance* own = maintenance()) completes([&] { own->check_path(); });
}

StoreActivity FileStore::activity() const noexcept {
  StoreActivity counted;
  if (const Maintenance* own = maintenance_.find()) counted.unknown_units = own->unknown_units();
  return counted;
}

void FileStore::write_log(const LogSink& log) noexcept {
  if (Maintenance* own = maintenance_.find()) completes([&] { own->write_log(log); });
}

absl::Status FileStore::check_attached() {
  if (!is_detached(current())) return absl::OkStatus();
  return absl::UnavailableError(
      fmt::format("the store file {} was deleted or replaced", file().absolute_path()));
}

absl::StatusOr<std::vector<Usage>> FileStore::usage(Month month) {
  if (absl::Status attached = check_attached(); !attached.ok()) return attached;
  return ask_table([&](MappedTable& table) { return table.admin()->usage(month); });
}

absl::StatusOr<StoreHealth> FileStore::health() {
  if (absl::Status attached = check_attached(); !attached.ok()) return attached;
  return ask_table([](MappedTable& table) {
    absl::StatusOr<StoreHealth> report = table.admin()->health();
    if (!report.ok()) return report;
    // Idle entries count as free. Their share is estimated from one shard.
    Occupancy& named = *report->named;
    const auto capacity = static_cast<double>(named.capacity);
    if (static_cast<double>(named.used) >= Maintenance::kMaxLoad * capacity) {
      const double live = table.live_share(0, 0, SystemClock().now()) * capacity;
      named.used = std::min(named.used, static_cast<std::uint64_t>(std::llround(live)));
    }
    return report;
  });
}

absl::StatusOr<std::shared_ptr<FileStore>> open_file_store(const std::string& path,
                                                           const FileStoreOptions& options) {
  auto table = MappedTable::open(path, options);
  if (!table.ok()) return table.status();
  return std::make_shared<FileStore>(*std::move(table), options);
}

}  // namespace tilegate::detail
