#include <semaphore.h>

#include <exception>
#include <memory>
#include <utility>

#include "store/open_redis.hpp"
#include "store/process.hpp"
#include "store/redis/client.hpp"
#include "store/redis/history.hpp"
#include "store/redis/options.hpp"
#include "store/redis/reports.hpp"

namespace tilegate::redis {
namespace {

/// A `std::promise` costs two allocations and a system call even when nobody has to wait.
class AwaitedReceipt {
 public:
  AwaitedReceipt() { sem_init(&delivered_, 0, 0); }
  AwaitedReceipt(const AwaitedReceipt&) = delete;
  AwaitedReceipt& operator=(const AwaitedReceipt&) = delete;
  ~AwaitedReceipt() { sem_destroy(&delivered_); }

  void deliver(const Receipt& receipt) {
    receipt_ = receipt;
    sem_post(&delivered_);
  }

  Receipt wait() {
    while (sem_wait(&delivered_) != 0) continue;  // A signal has interrupted it.
    return receipt_;
  }

 private:
  sem_t delivered_;
  Receipt receipt_;
};

/// Connects at its first call, and again in each forked child.
class RedisStore final : public detail::LeasingStore, private StoreAdmin {
 public:
  explicit RedisStore(Options options) : options_(std::move(options)) {}

  ~RedisStore() override {
    if (Client* running = client_.find()) running->stop();
  }

  Receipt charge(const Charge& charge) noexcept override {
    AwaitedReceipt awaited;
    Callback done = [&awaited](const Receipt& receipt) { awaited.deliver(receipt); };
    try {
      client().run_or_post(std::make_shared<Operation>(client().context(), charge, done));
    } catch (const std::exception&) {
      if (done) return Receipt(ChargeStatus::unavailable);
    }
    return awaited.wait();
  }

  void charge_async(const Charge& charge, Callback done) noexcept override { post(done, charge); }

  void exchange(const Charge& terms, Units served, Callback done) noexcept override {
    post(done, terms, served);
  }

  void refund(const Charge& charge, const Receipt& receipt,
              const Refund& refund) noexcept override {
    for (std::size_t i = 0; i < charge.claims.size(); ++i) {
      const detail::ChargedClaim part(charge, receipt, i);
      refund_async(part.charge, part.receipt, refund, nullptr);
    }
  }

  void refund_async(const Charge& charge, const Receipt& receipt, const Refund& refund,
                    Callback done) noexcept override {
    post(done, charge, receipt, refund);
  }

  StoreAdmin* admin() noexcept override { return this; }

  std::shared_ptr<detail::HistoryStore> open_history() const override {
    return make_history(options_);
  }

 private:
  absl::StatusOr<std::vector<Usage>> usage(Month month) override {
    return read_meters(options_, month, "");
  }

  absl::StatusOr<std::vector<Usage>> usage_of_consumer(Month month,
                                                       const std::string& id) override {
    return id.empty() ? std::vector<Usage>() : read_meters(options_, month, id);
  }

  absl::StatusOr<StoreHealth> health() override { return read_health(options_); }

  template <typename... Arguments>
  void post(Callback& done, const Arguments&... arguments) noexcept {
    try {
      client().post(std::make_shared<Operation>(client().context(), arguments..., done));
    } catch (const std::exception&) {
      if (done) done(Receipt(ChargeStatus::unavailable));
    }
  }

  /// Throws if the process is out of files or memory.
  Client& client() {
    return client_.get([&] { return std::make_shared<Client>(options_); });
  }

  const Options options_;
  detail::PerProcess<Client> client_;
};

}  // namespace
}  // namespace tilegate::redis

void tilegate_open_redis(tilegate::detail::StoreUrl& url,
                         absl::StatusOr<std::shared_ptr<tilegate::detail::LeasingStore>>& store) {
  absl::StatusOr<tilegate::redis::Options> options = tilegate::redis::read_options(url);
  if (options.ok()) {
    store = std::make_shared<tilegate::redis::RedisStore>(*std::move(options));
  } else {
    store = options.status();
  }
}
