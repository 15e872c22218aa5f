// The store as a guest: threads, forks, signals and files.

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include "redis/helpers.hpp"
#include "redis/load.hpp"

namespace tilegate::redis {
namespace {

/// The numbers in a folder of /proc/self.
std::vector<int> own(const std::string& folder) {
  std::vector<int> numbers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/" + folder)) {
    numbers.push_back(std::stoi(entry.path().filename()));
  }
  return numbers;
}

std::vector<int> sockets_to(const RedisServer& server) {
  std::vector<int> sockets;
  for (const int file : own("fd")) {
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    if (getpeername(file, reinterpret_cast<sockaddr*>(&peer), &size) == 0 &&
        peer.sin_family == AF_INET && ntohs(peer.sin_port) == server.port()) {
      sockets.push_back(file);
    }
  }
  return sockets;
}

class RedisGuest : public testing::Test {
 protected:
  RedisServer server;
  std::shared_ptr<CounterStore> store = open_bare_redis(server.url());
};

TEST_F(RedisGuest, LoneBlockingCallerNeedsNoThread) {
  const std::vector<int> threads = own("task");
  for (int i = 0; i < 10; ++i) ASSERT_EQ(try_charge(*store), ChargeStatus::charged);
  EXPECT_THAT(own("task"), testing::IsSubsetOf(threads));
  EXPECT_EQ(server.statistic("cmdstat_evalsha:calls="), 10);
}

TEST_F(RedisGuest, EveryFileIsClosedOnExecAndWithTheStore) {
  const std::vector<int> before = own("fd");
  try_charge(*store);
  ASSERT_EQ(sockets_to(server).size(), 1U);
  for (const int file : own("fd")) {
    if (std::count(before.begin(), before.end(), file) > 0) continue;
    EXPECT_NE(fcntl(file, F_GETFD) & FD_CLOEXEC, 0) << file;
  }
  store.reset();
  EXPECT_EQ(own("fd"), before);
}

TEST_F(RedisGuest, ChildrenForkedUnderLoadUseConnectionsOfTheirOwn) {
  constexpr int kChildren = 10;
  Load load(*store);
  load.await_more_charges();
  for (int i = 0; i < kChildren; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      const bool well = sockets_to(server).empty() && try_charge(*store) == ChargeStatus::charged;
      store.reset();
      _exit(well ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  load.await_more_charges();
  load.stop();
  EXPECT_EQ(load.count(ChargeStatus::unknown) + load.count(ChargeStatus::unavailable), 0);
  EXPECT_EQ(acme_meter(server), std::to_string(load.count(ChargeStatus::charged) + kChildren));
}

TEST_F(RedisGuest, ServerThatDiesUnderLoadRaisesNoSignal) {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  Load load(*store);
  for (int i = 0; i < 3; ++i) {
    load.await_more_charges();
    server.kill();
    server.start();
  }
  load.await_more_charges();
  EXPECT_EQ(std::signal(SIGPIPE, before), SIG_DFL);
}

TEST_F(RedisGuest, FrequentSignalsDoNotPutOffTheDeadline) {
  store = open_bare_redis("redis://" + server.address());
  server.freeze();
  struct sigaction interrupt = {};
  interrupt.sa_handler = [](int) {};
  sigaction(SIGALRM, &interrupt, nullptr);
  itimerval every_millisecond = {{0, 1000}, {0, 1000}};
  setitimer(ITIMER_REAL, &every_millisecond, nullptr);
  const ChargeStatus status = try_charge(*store);
  every_millisecond = {};
  setitimer(ITIMER_REAL, &every_millisecond, nullptr);
  EXPECT_EQ(status, ChargeStatus::unavailable);
}

TEST_F(RedisGuest, RefundIsDeliveredBeforeTheStoreCloses) {
  const Charge charge = make_charge(mid_june(), acme(), 8);
  store->refund(charge, store->charge(charge), {mid_june(), 5, 5, 5});
  store.reset();
  EXPECT_EQ(acme_meter(server), "3");
}

TEST_F(RedisGuest, CallbackTakesNoSignalsCannotDeadlockAndMayDropTheStore) {
  std::atomic<pid_t> thread = getpid();
  server.freeze();
  const Charge charge = make_charge(mid_june(), acme(), 1);
  store->charge_async(charge, [&thread, last = store](const Receipt& receipt) {
    thread = gettid();
    EXPECT_EQ(receipt.status, ChargeStatus::charged);
    EXPECT_EQ(try_charge(*last), ChargeStatus::unavailable);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    EXPECT_EQ(sigismember(&blocked, SIGTERM), 1);
  });
  store.reset();
  server.thaw();
  wait_until("the store's thread ends",
             [&] { return !std::filesystem::exists("/proc/self/task/" + std::to_string(thread)); });
  EXPECT_EQ(acme_meter(server), "1");
}

}  // namespace
}  // namespace tilegate::redis
