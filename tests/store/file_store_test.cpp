#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "store/file/format.hpp"
#include "store/store_file.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::conformance {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string bytes_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

TEST_F(StoreFileTest, CountersOutliveTheProcessAndAreSharedWhileItLives) {
  ASSERT_EQ(
      Child([&] { return used(*open()) == 0 && charge(*open(), 7).states.size() == 1; }).wait(), 1);
  const auto one = open();
  const auto other = open();
  EXPECT_EQ(used(*one), 7);
  ASSERT_EQ(Child([&] { return charge(*one, 2).status == ChargeStatus::charged; }).wait(), 1);
  EXPECT_EQ(used(*other), 9);
  EXPECT_TRUE(other->admin()->health()->shared);
}

TEST_F(StoreFileTest, ProcessesThatStartTogetherAdmitExactlyTheQuota) {
  std::vector<std::unique_ptr<Child>> children(4);
  for (auto& child : children) {
    child = std::make_unique<Child>([&] {
      int passed = 0;
      for (int i = 0; i < 50; ++i) {
        const Charge one = make_charge(clock.now(), consumer("acme", quota_of(100)), 1);
        passed += open()->charge(one).status == ChargeStatus::charged ? 1 : 0;
      }
      return passed;
    });
  }
  int passed = 0;
  for (auto& child : children) passed += child->wait();
  EXPECT_EQ(passed, 100);
}

TEST_F(StoreFileTest, ForeignTruncatedDamagedAndNewerFilesAreRefusedAndLeftAlone) {
  charge(*open(), 1);
  const std::string whole = bytes_of(path);
  const auto with_byte = [&](std::size_t offset, char value) {
    return whole.substr(0, offset) + value + whole.substr(offset + 1);
  };
  const std::size_t shards = offsetof(detail::FileHead, table.partitions);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"quota_tier: []\n", "is not a tilegate store"},
      {std::string(5000, '\0'), "is not a tilegate store"},
      {whole.substr(0, 20), "is truncated"},
      {whole.substr(0, 4096), "is truncated"},
      {whole.substr(0, whole.size() - 1), "is truncated"},
      {with_byte(offsetof(detail::FileLabel, version), 2), "format version 2"},
      {with_byte(offsetof(detail::FileLabel, state), 0), "is damaged"},
      {with_byte(shards, 3), "is damaged"},
      {with_byte(shards + offsetof(detail::Partition, rows) + 4, 0), "is damaged"}};
  for (const auto& [content, cause] : cases) {
    std::ofstream(path) << content;
    EXPECT_THAT(error_of_opening(), AllOf(HasSubstr(path), HasSubstr(cause)));
    EXPECT_TRUE(bytes_of(path) == content) << cause;
  }
}

TEST_F(StoreFileTest, FileIsNeverWorldWritable) {
  const mode_t mask = umask(0);
  open();
  umask(mask);
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0660));
  chmod(path.c_str(), 0666);
  EXPECT_THAT(error_of_opening(), HasSubstr("chmod o-w"));
}

TEST_F(StoreFileTest, WantOfRoomIsAnErrorAtOpenAndLosesNothing) {
  const auto opens_within = [&](rlim_t bytes) {
    return Child([&] {
             const rlimit limit = {bytes, bytes};
             if (signal(SIGXFSZ, SIG_IGN) == SIG_ERR || setrlimit(RLIMIT_FSIZE, &limit) != 0)
               return 2;
             return error_of_opening().find("cannot make room") == std::string::npos ? 1 : 0;
           }).wait() != 0;
  };
  EXPECT_FALSE(opens_within(150'000));
  EXPECT_EQ(std::filesystem::file_size(path), 0U);
  charge(*open(), 3);
  struct stat status = {};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_GE(status.st_blocks * 512, status.st_size) << "a hole can raise SIGBUS";

  options.capacity = 60'000;
  EXPECT_FALSE(opens_within(1'000'000));
  options.capacity.reset();
  EXPECT_EQ(used(*open()), 3);
}

TEST_F(StoreFileTest, CapacityIsRaisedUnderAProcessThatHasItOpen) {
  options.capacity = 30;
  const auto running = open();
  for (int i = 0; i < 10; ++i) charge(*running, i, std::to_string(i));
  ASSERT_EQ(charge(*running, 1).status, ChargeStatus::unavailable);

  options.capacity = options.anonymous_capacity = 5000;
  EXPECT_EQ(open()->admin()->health()->named->capacity, 5000U);
  for (int i = 10; i < 1500; ++i) charge(*running, i, std::to_string(i));
  options.capacity = 10;
  const auto later = open();
  for (int i = 0; i < 1500; ++i) ASSERT_EQ(used(*later, std::to_string(i)), i);
  options.capacity = 70'000;
  EXPECT_THAT(error_of_opening(), HasSubstr("at most 65472"));
}

TEST_F(StoreFileTest, UrlGivesPathAndOptions) {
  const auto store = open_store("file:" + path + "?capacity=640&anonymous_capacity=64&sync=1s");
  ASSERT_TRUE(store.ok()) << store.status();
  EXPECT_EQ((*store)->admin()->health()->named->capacity, 640U);
  EXPECT_EQ((*store)->admin()->health()->anonymous->capacity, 64U);
  EXPECT_THAT(std::string(open_store("file:" + path + "/below").status().message()),
              AllOf(HasSubstr(path), HasSubstr("Not a directory")));
  EXPECT_FALSE(open_store("file:" + path + "2?capacty=5").ok());
  EXPECT_FALSE(std::filesystem::exists(path + "2"));
}

}  // namespace
}  // namespace tilegate::conformance
