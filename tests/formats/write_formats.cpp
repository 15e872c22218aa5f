// write_formats FOLDER: writes one of each stored format beside the folder's policy.yaml.

#include <filesystem>

#include "formats/history.hpp"
#include "support/redis_server.hpp"

namespace tilegate::formats {
namespace {

void write_file_and_audit(const std::string& folder) {
  http::FilterOptions options;
  options.audit = AuditOptions{folder + "/audit"};
  Site(folder, fmt::format("file:{}/counters?capacity=256&anonymous_capacity=64", folder), options)
      .live_through_history();
}

void write_redis_dump(const std::string& folder) {
  const testing_support::RedisServer server;
  const Site site(folder, server.url() + "&clock=caller");
  site.live_through_history();
  // Or else Redis would drop them as it loads the dump, a year from now.
  for (const std::string& key : server.list({"KEYS", "*"})) server.call({"PERSIST", key});
  server.must({"SAVE"});
  std::filesystem::copy(server.list({"CONFIG", "GET", "dir"}).back() + "/dump.rdb", folder);
}

void write_journal(const std::string& folder) {
  const testing_support::ReservedPort down;
  const test::TempDir scratch;
  Site(folder, fmt::format("redis://{}?fallback=file:{}&journal_capacity=64&upkeep=host",
                           down.address(), scratch.path("fallback")))
      .live_through_history();
  std::filesystem::copy(scratch.path("fallback.journal"), folder);
}

}  // namespace
}  // namespace tilegate::formats

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): its message is the report.
  if (argc != 2) return 2;
  tilegate::formats::write_file_and_audit(argv[1]);
  tilegate::formats::write_redis_dump(argv[1]);
  tilegate::formats::write_journal(argv[1]);
}
