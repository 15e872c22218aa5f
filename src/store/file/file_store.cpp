#include "store/file/file_store.hpp"

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "store/file/table_file.hpp"
#include "store/process.hpp"
#include "tilegate/store/detail/table_store.hpp"

namespace tilegate::detail {
namespace {

/// Writes a file to the disk once an interval, taking turns with other processes' flushers.
class Flusher {
 public:
  Flusher(const TableFile& file, Micros interval) : file_(file), interval_(interval) {
    try {
      thread_ = start_quiet_thread([this] { run(); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // A host that may start no thread still has the kernel's writeback.
    }
  }
  Flusher(const Flusher&) = delete;
  Flusher& operator=(const Flusher&) = delete;

  ~Flusher() {
    {
      const std::lock_guard guard(mutex_);
      stopping_ = true;
    }
    wake_.notify_one();
    if (thread_.joinable()) thread_.join();
    flush_if_due();  // A CGI process never lives for a whole interval.
  }

 private:
  void run() {
    std::unique_lock lock(mutex_);
    const std::chrono::microseconds pause{interval_ / 4};
    while (!wake_.wait_for(lock, pause, [this] { return stopping_; })) flush_if_due();
  }

  void flush_if_due() const {
    const Micros now = SystemClock().now().monotonic;
    Micros last = file_.head().synced_at;
    if (now >= last && now - last < interval_ - interval_ / 4) return;
    if (file_.head().synced_at.compare_exchange_strong(last, now)) file_.sync();
  }

  const TableFile& file_;
  const Micros interval_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread thread_;
};

class FileStore final : public TableStore<ProcessGuard> {
 public:
  FileStore(std::unique_ptr<TableFile> file, const FileStoreOptions& options)
      : file_(std::move(file)), sync_(options.sync) {
    attach(file_->head().table, file_->blocks(), file_->head().time_offset, options.deadline);
  }

  Receipt charge(const Charge& charge) noexcept override {
    if (sync_ > 0 && flusher_.find() == nullptr && charge.intent != Intent::read) start_flusher();
    return TableStore::charge(charge);
  }

 private:
  void start_flusher() noexcept {
    try {
      flusher_.get([&] { return std::make_shared<Flusher>(*file_, sync_); });
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
      // The next charge tries again.
    }
  }

  const std::unique_ptr<TableFile> file_;
  const Micros sync_;
  PerProcess<Flusher> flusher_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<CounterStore>> open_file_store(const std::string& path,
                                                              const FileStoreOptions& options) {
  auto file = std::make_unique<TableFile>(path);
  if (absl::Status opened = file->open(options); !opened.ok()) return opened;
  return std::make_shared<FileStore>(std::move(file), options);
}

}  // namespace tilegate::detail
