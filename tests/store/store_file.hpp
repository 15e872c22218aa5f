#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <memory>
#include <string>

#include "store/file/file_store.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/store/conformance/charges.hpp"

namespace tilegate::conformance {

/// A forked process that is killed, at the latest, with this object.
class Child {
 public:
  /// The child exits with what `work` returns.
  explicit Child(const std::function<int()>& work) : pid_(fork()) {
    if (pid_ == 0) _exit(work());
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) wait();
  }

  /// Its exit status, or the negated signal that ended it.
  int wait() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

  pid_t pid() const { return pid_; }
  void wait_until_stopped() const { waitpid(pid_, nullptr, WUNTRACED); }

 private:
  pid_t pid_;
};

class StoreFileTest : public testing::Test {
 protected:
  StoreFileTest() { options.capacity = options.anonymous_capacity = 1000; }

  std::shared_ptr<CounterStore> open() const {
    return detail::open_file_store(path, options).value();
  }

  std::string error_of_opening() const {
    return std::string(detail::open_file_store(path, options).status().message());
  }

  Receipt charge(CounterStore& store, Units cost, std::string_view name = "acme") const {
    const Party caller = consumer(name, {Bucket{Rate::per_hour(1), kPlenty}, {Quota{kPlenty}}});
    return store.charge(make_charge(clock.now(), caller, cost));
  }

  Units used(CounterStore& store, std::string_view name = "acme") const {
    const Receipt receipt = charge(store, 0, name);
    return receipt.states.empty() ? -1 : receipt.states[0].quotas[0].used;
  }

  /// The file's table, which stays mapped until the test ends.
  const detail::TableMapping& map_table() {
    detail::TableFile file(path);
    EXPECT_TRUE(file.open(options).ok());
    return *(mapping = file.map_table().value());
  }

  /// Takes the lock of the only named shard, and is half way through writing its first slot.
  int interrupt_a_write(int signal_number) {
    const auto table = map_table().view();
    detail::ProcessGuard& guard = table.head->shards[0][0].guard;
    guard.lock(kSecond);
    for (auto& chain : table.blocks[0].chains[0]) chain = 0;
    guard.write(table.blocks[0].slots[0], [&](detail::Slot& slot) {
      slot.counter.used = 0;
      raise(signal_number);
    });
    return 1;
  }

  static constexpr Units kPlenty = 1'000'000'000;
  const test::TempDir folder;
  const std::string path = folder.path("counters");
  detail::FileStoreOptions options;
  FakeClock clock{utc(2026, 6, 15)};
  std::unique_ptr<detail::TableMapping> mapping;
};

}  // namespace tilegate::conformance
