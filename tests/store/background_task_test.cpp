#include "store/background_task.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <future>
#include <memory>
#include <new>

namespace tilegate::detail {
namespace {

Deadline in_an_hour() { return SteadyClock::now() + std::chrono::hours(1); }

TEST(BackgroundTask, StartsNoThreadUntilItIsScheduledAndThatThreadBlocksSignals) {
  std::promise<bool> blocks_signals;
  BackgroundTask task(UpkeepBy::thread, [&] {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    blocks_signals.set_value(sigismember(&mask, SIGTERM) == 1);
    return BackgroundTask::kIdle;
  });
  EXPECT_FALSE(task.has_thread());
  task.schedule(in_an_hour());
  task.schedule();
  task.schedule(in_an_hour());
  EXPECT_TRUE(blocks_signals.get_future().get());
}

TEST(BackgroundTask, StartsNoThreadForAHostThatDrivesItOrOnceStopped) {
  BackgroundTask driven(UpkeepBy::host, in_an_hour);
  BackgroundTask stopped(UpkeepBy::thread, in_an_hour);
  stopped.stop();
  for (BackgroundTask* task : {&driven, &stopped}) {
    task->schedule();
    EXPECT_FALSE(task->has_thread());
  }
}

TEST(BackgroundTask, RunsAgainWhenItAsksToAndAfterItThrows) {
  std::promise<void> third_run;
  int runs = 0;
  BackgroundTask task(UpkeepBy::thread, [&] {
    if (++runs == 1) return SteadyClock::now();
    if (runs == 2) throw std::bad_alloc();
    third_run.set_value();
    return BackgroundTask::kIdle;
  });
  task.schedule();
  third_run.get_future().wait();
  task.stop();
  EXPECT_EQ(runs, 3);
}

TEST(BackgroundTask, FinishRunsItOnceMoreAndStopDoesNot) {
  std::atomic<int> runs{0};
  const auto count = [&] {
    ++runs;
    return BackgroundTask::kIdle;
  };
  BackgroundTask stopped(UpkeepBy::thread, count);
  stopped.schedule(in_an_hour());
  stopped.stop();
  EXPECT_EQ(runs, 0);
  BackgroundTask finished(UpkeepBy::thread, count);
  finished.schedule(in_an_hour());
  EXPECT_TRUE(finished.finish(in_an_hour(), nullptr));
  EXPECT_EQ(runs, 1);
}

TEST(BackgroundTask, OneThatHangsDelaysNoOtherAndKeepsItsOwnerAlive) {
  std::promise<void> disk;
  const auto destroyed = std::make_shared<std::promise<void>>();
  const auto wait_for_disk = [answer = disk.get_future().share()] {
    answer.wait();
    return BackgroundTask::kIdle;
  };
  std::shared_ptr<BackgroundTask> hung(new BackgroundTask(UpkeepBy::thread, wait_for_disk),
                                       [destroyed](const BackgroundTask* task) {
                                         delete task;
                                         destroyed->set_value();
                                       });
  hung->schedule();
  BackgroundTask other(UpkeepBy::thread, in_an_hour);
  other.schedule();
  EXPECT_TRUE(other.finish(in_an_hour(), nullptr));

  EXPECT_FALSE(hung->finish(SteadyClock::now(), hung));
  const std::weak_ptr<BackgroundTask> owner = hung;
  hung.reset();
  EXPECT_FALSE(owner.expired());
  disk.set_value();
  destroyed->get_future().wait();
}

}  // namespace
}  // namespace tilegate::detail
