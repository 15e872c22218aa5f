#include <exception>
#include <future>
#include <memory>
#include <utility>

#include "redis/client.hpp"
#include "redis/options.hpp"
#include "redis/reports.hpp"
#include "store/open_redis.hpp"
#include "store/process.hpp"

namespace tilegate::redis {
namespace {

/// Connects at its first call, and again in each forked child.
class RedisStore final : public detail::Lessor {
 public:
  explicit RedisStore(Options options) : options_(std::move(options)), reports_(options_) {}

  ~RedisStore() override {
    if (Client* running = client_.find()) running->stop();
  }

  Receipt charge(const Charge& charge) noexcept override {
    try {
      const auto promise = std::make_shared<std::promise<Receipt>>();
      std::future<Receipt> future = promise->get_future();
      Callback done = [promise](const Receipt& receipt) { promise->set_value(receipt); };
      client().run_or_post(std::make_shared<Job>(client().context(), charge, done));
      return future.get();
    } catch (const std::exception&) {
      return Receipt(ChargeStatus::unavailable);
    }
  }

  void charge_async(const Charge& charge, Callback done) noexcept override {
    try {
      client().post(std::make_shared<Job>(client().context(), charge, done));
    } catch (const std::exception&) {
      if (done) done(Receipt(ChargeStatus::unavailable));
    }
  }

  void exchange(const Charge& terms, Units served, Callback done) noexcept override {
    try {
      client().post(std::make_shared<Job>(client().context(), terms, served, done));
    } catch (const std::exception&) {
      if (done) done(Receipt(ChargeStatus::unavailable));
    }
  }

  void refund(const Charge& charge, const Receipt& receipt,
              const Refund& refund) noexcept override {
    const std::size_t claims = charge.claims.size();
    const std::size_t together = options_.deployment == Deployment::cluster ? 1 : claims;
    try {
      for (std::size_t first = 0; first < claims; first += together) {
        client().post(std::make_shared<Job>(client().context(), charge, receipt, refund, first,
                                            first + together));
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a failed refund is dropped.
    }
  }

  StoreAdmin* admin() noexcept override { return &reports_; }

 private:
  /// Throws if the process is out of files or memory.
  Client& client() {
    return client_.get([&] { return std::make_shared<Client>(options_); });
  }

  const Options options_;
  Reports reports_;
  detail::PerProcess<Client> client_;
};

}  // namespace
}  // namespace tilegate::redis

void tilegate_open_redis(tilegate::detail::StoreUrl& url,
                         absl::StatusOr<std::shared_ptr<tilegate::detail::Lessor>>& store) {
  absl::StatusOr<tilegate::redis::Options> options = tilegate::redis::read_options(url);
  if (options.ok()) {
    store = std::make_shared<tilegate::redis::RedisStore>(*std::move(options));
  } else {
    store = options.status();
  }
}
