// What a process finds in its files or hears from Redis or a backend, which a crash or another
// program may have damaged.

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "admin/json.hpp"
#include "admin/recorded_policy.hpp"
#include "admin/refusal_summary.hpp"
#include "admin/replay.hpp"
#include "fuzz/files.hpp"
#include "fuzz/targets.hpp"
#include "host/response_headers.hpp"
#include "observe/request_json.hpp"
#include "pool/pools_file.hpp"
#include "store/history/file_history.hpp"
#include "store/history/log_lines.hpp"
#include "store/redis/diagnosis.hpp"
#include "store/redis/request.hpp"
#include "store/redis/topology.hpp"
#include "store/remote/journal.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/gate.hpp"
#include "tilegate/observe/metrics.hpp"
#include "tilegate/policy/load.hpp"
#include "tilegate/store/conformance/charges.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::fuzz {
namespace {

using admin::Json;

constexpr Instant kNoon = {1'782'993'600 * kSecond, kHour};  // Of 2 July 2026.

/// Each three bytes of `damage` change one byte of the file. They give one of its blocks of 64
/// bytes that are not all zero, a place in that block, and the new value.
std::string with_damage(std::string file, std::string_view damage) {
  const std::string unused(64, '\0');
  std::vector<std::size_t> parts;
  for (std::size_t start = 0; start + unused.size() <= file.size(); start += unused.size()) {
    if (file.compare(start, unused.size(), unused) != 0) parts.push_back(start);
  }
  const auto byte = [&](std::size_t i) -> std::size_t {
    return static_cast<std::uint8_t>(damage[i]);
  };
  for (std::size_t i = 0; i + 3 <= damage.size(); i += 3) {
    file[parts[byte(i) % parts.size()] + byte(i + 1) % unused.size()] = damage[i + 2];
  }
  return file;
}

/// Redis keeps its rows in the same text as a file's lines.
std::multiset<std::string> history_rows(std::string_view lines, std::string* compacted = nullptr) {
  detail::LineSums sums;
  while (!lines.empty()) sums.add(detail::take_until(lines, '\n'));
  if (compacted != nullptr) *compacted = sums.text();
  std::multiset<std::string> rows;
  sums.visit_rows({}, [&](const auto& entry) { rows.insert(detail::history_line(entry)); });
  return rows;
}

bool try_history_file(std::string_view input) {
  std::string compacted;
  const std::multiset<std::string> rows = history_rows(input, &compacted);
  require(history_rows(compacted) == rows, "compacting a history changes no row");

  static const test::TempDir folder;
  static const auto history = detail::open_file_history(folder.path("history"), {}).value();
  // With its hash in it, the name cannot be in the input.
  const std::string name =
      fmt::format("{}{}", input.substr(0, 64), Key::of(KeyKind::session, input).low);
  const detail::HistoryEntry added = {
      Month::of(2026, 7), "acme", absl::CivilDay(2026, 7, 2), name, name, "allowed", name};
  const auto add = [&] {
    std::vector<detail::HistoryEntry> entries = {added};
    require(history->add(entries).ok(), "a history can be added to");
  };
  add();
  const std::filesystem::directory_iterator file(folder.path("history/v1"));
  folder.write("history/v1/" + file->path().filename().string(), std::string(input));
  add();
  int found = 0;
  const absl::Status read = history->read(added.period, added.consumer, [&](const auto& entry) {
    if (entry.domain == name && entry.key == name && entry.layer == name) ++found;
  });
  require(read.ok() && found == 1, "a row reads back, whatever precedes it");
  return !rows.empty();
}

Charge charge_of_two_claims() {
  using namespace conformance;
  const Allowance allowance = {Bucket{Rate::per_minute(7), 100}, {{1000}}};
  return make_charge(kNoon, consumer("acme", allowance), 30, "maps", channel("tiles", quota_of(9)));
}

/// A fallback's journal and a store file's PATH.pending have one format.
bool try_journal_damage(std::string_view input) {
  using remote::JournalEntry;
  static const test::TempDir folder;
  static const std::string path = folder.path("journal");
  static const Charge charge = charge_of_two_claims();
  static const std::vector written = {JournalEntry::meter_of(charge),
                                      JournalEntry::quota_of(charge, 0, 0),
                                      JournalEntry::quota_of(charge, 1, 0)};
  const UnixSeconds now = kNoon.unix_seconds();
  static const std::string whole = [&] {
    remote::Journal journal(remote::JournalRegion::in_file(path, 8).value());
    for (const JournalEntry& entry : written) journal.add(entry, 30, now);
    journal.add(written[0], -5, now);
    return content_of(path);
  }();

  const std::string damaged = with_damage(whole, input);
  const auto region = remote::JournalRegion::in_file(folder.write("journal", damaged), 8);
  require(region.ok() || content_of(path) == damaged, "a file that is refused is not changed");
  if (!region.ok()) return false;
  remote::Journal journal(*region);
  journal.add(written[0], 1, now);
  journal.subtract(written[1], 1);
  require(journal.level().entries <= (*region)->all_slots(), "a slot is counted once at most");
  const remote::Journal::Batch batch = journal.take(100, now);
  for (const remote::Journal::Taken& taken : batch.taken) {
    const auto is_same = [&](const JournalEntry& each) { return each.key() == taken.entry.key(); };
    require(std::any_of(written.begin(), written.end(), is_same), "nobody else is billed");
    journal.put_back(taken);
  }
  return batch.taken.size() == written.size();
}

bool try_metrics_damage(std::string_view input) {
  static const test::TempDir folder;
  static const std::string path = folder.path("metrics");
  static const auto policy = parse_policy(
                                 "anonymous: {rate: 1, burst: 9}\n"
                                 "security: [{name: acme, rate_limiting: {rate: 1, burst: 1}}]")
                                 .value();
  const auto count_and_scrape = []() -> absl::StatusOr<std::string> {
    const auto metrics = Metrics::open({path, 4});
    if (!metrics.ok()) return metrics.status();
    const Gate gate(policy, std::make_shared<MemoryStore>(MemoryStoreOptions{64, 64}),
                    {std::make_shared<FakeClock>(kNoon.wall), {*metrics}});
    for (const char* name : {"acme", "acme", ""}) {
      gate.admit({name, Address::v4(0xC000020A)}, "default", Tile{3, 1, 2}).settle({200});
    }
    return (*metrics)->text(gate).value_or("");  // A build may lack prometheus-cpp.
  };
  static const std::string whole = count_and_scrape().ok() ? content_of(path) : "";
  require(!whole.empty(), "a metrics file can be made");

  std::string damaged = with_damage(whole, input);
  damaged[21] = damaged[22] = 0;  // Of the capacity. A large one is valid, and takes a gigabyte.
  folder.write("metrics", damaged);
  const absl::StatusOr<std::string> text = count_and_scrape();
  require(text.ok() || content_of(path) == damaged, "a file that is refused is not changed");
  if (!text.ok()) return false;
  for (std::string_view rest = *text; !rest.empty();) {
    const std::string_view line = detail::take_until(rest, '\n');
    require(detail::starts_with(line, "# ") || detail::starts_with(line, "tilegate_"),
            "no name breaks out of its line");
  }
  return true;
}

/// Until the machine restarts, the file is memory that its processes share and trust.
bool try_pools_file_after_reboot(std::string_view input) {
  static const test::TempDir folder;
  std::string content;
  while (!input.empty() && content.size() < 65'536) content += input;
  if (!content.empty()) content.replace(24, 16, 16, '\0');  // Which boot it is from.
  const std::string path = folder.write("pools", content);
  const auto file =
      pool::PoolsFile::map(detail::Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC)), path);
  require(file.ok() || content_of(path) == content, "a file that is refused is not changed");
  if (!file.ok()) return false;

  const pool::PoolsFile::Lock lock(**file, kHour);
  pool::Scheduler* const scheduler = lock.scheduler();
  require(scheduler != nullptr, "no lock outlasts a reboot");
  const pool::Job job = {{1, 1, 0, 10, kSecond, kMinute, kHour}};
  const pool::Index ticket = scheduler->add(scheduler->join(kHour).value().index, 0, job, kHour);
  scheduler->enqueue(ticket, kHour);
  require(scheduler->state(ticket) == pool::TicketState::running, "no slot outlasts a reboot");
  return true;
}

bool try_script_reply(std::string_view input) {
  static const Charge charge = charge_of_two_claims();
  redis::Answers answers(input);
  std::size_t size = std::min(input.size(), sizeof(double));
  bool is_decided = false;
  for (std::string_view bytes; !(bytes = answers.next()).empty(); size += bytes.size()) {
    const redis::Answer answer = redis::read_answer(bytes, answers.redis_clock(), charge,
                                                    {redis::Opcode::spend, 0, 2, charge.price});
    if (answer.verdict > redis::Verdict::refused) continue;
    is_decided = true;
    require(answer.states.size() == 2, "a decision has a state for each claim");
    require(answer.states[0].bucket.tokens <= 100, "a bucket holds no more than its burst");
  }
  require(size == input.size(), "each byte belongs to one answer");
  return is_decided;
}

redis::Reply reply_like(const Json& json, int depth) {
  redis::Reply reply;
  if (json.is_string()) reply.text = json;
  if (json.is_number_integer()) reply.integer = json;
  if (!json.is_array() || depth == 0) return reply;
  for (const Json& item : json) reply.elements.push_back(reply_like(item, depth - 1));
  return reply;
}

/// The reply is written as JSON, since hiredis reads the wire format. Nothing is connected to.
bool try_topology_reply(std::string_view input) {
  const redis::Reply reply = reply_like(Json::parse(input, nullptr, false), 4);
  const redis::Address asked = {"127.0.0.1", 6379};
  const auto moved = redis::read_redirection(reply.text, asked);
  std::size_t ranges = 0;
  for (const redis::Topology& topology :
       {redis::read_cluster_slots(reply, asked), redis::read_sentinel_answer(reply),
        moved ? redis::Topology::of_one(*moved) : redis::Topology{}}) {
    for (const redis::SlotRange& range : topology.ranges) {
      require(range.first <= range.last && range.last < redis::kSlots, "slots are the cluster's");
      require(!range.primary.host.empty() && range.primary.port != 0, "no reply names a path");
      ++ranges;
    }
  }
  return ranges > 0;
}

bool try_backends_cache_control(std::string_view input) {
  const std::string merged = host::private_cache_control(input);
  require(host::private_cache_control(merged) == merged, "merging twice changes nothing");
  const std::string lower = absl::AsciiStrToLower(merged);
  require(lower.find(", public") == input.npos && lower.find(", s-maxage") == input.npos,
          "no shared cache may keep a balance");
  return merged != "private";
}

bool try_info_reply(std::string_view input) {
  bool is_healthy = true;
  for (const HealthFinding& found : redis::check_info(std::string(input), [] { return true; })) {
    require(found.health == Health::ok || !found.remedy.empty(), "a fault has a remedy");
    is_healthy = is_healthy && found.health == Health::ok;
  }
  require(!is_healthy || input.find("noeviction") != input.npos, "a Redis that evicts is not well");
  return is_healthy;
}

void require_request_reads_back(const Json& record) {
  if (!record.contains("request")) return;
  Json written;
  try {
    written = detail::request_json(detail::request_from_json(record["request"]));
  } catch (const Json::exception&) {
    return;
  }
  require(detail::request_json(detail::request_from_json(written)) == written,
          "a recorded request reads back");
}

/// The lines of a day, which a consumer's folder and the system's both have.
bool try_audit_records(std::string_view input) {
  static const test::TempDir folder;
  static const std::string audit = [] {
    std::filesystem::create_directories(folder.path("tenants/acme"));
    std::filesystem::create_directories(folder.path("system"));
    std::filesystem::copy(TILEGATE_TEST_DATA "/formats/v1/audit/policies", folder.path("policies"));
    return folder.path("");
  }();
  for (std::string_view rest = input; !rest.empty();) {
    require_request_reads_back(Json::parse(detail::take_until(rest, '\n'), nullptr, false));
  }
  folder.write("tenants/acme/2026-07-02.jsonl", std::string(input));
  folder.write("system/2026-07-02.jsonl", std::string(input));

  for (const admin::PolicyTerm& term : admin::policy_terms(audit)) {
    require(term.from <= term.until, "a policy's term does not end before it begins");
  }
  const auto day = admin::catch_errors(
      [&] { return admin::summarize_refusals({audit, "acme", absl::CivilDay(2026, 7, 2)}); });
  require(day.ok() || !day.status().message().empty(), "an error has a message");
  admin::RefusalQuery query;
  query.audit = audit;
  query.consumer = "acme";
  query.at = kNoon.wall;
  const auto search = admin::catch_errors([&] { return admin::find_refusals(query); });
  if (!search.ok() || search->refusals.empty()) return false;
  const auto replay =
      admin::catch_errors([&] { return admin::Replayer(audit).replay(search->refusals[0]); });
  require(!replay.ok() || !replay->explanation.empty(), "a replay is explained");
  return replay.ok() && replay->agrees && day.ok() && day->count > 0;
}

}  // namespace

bool try_state(std::string_view input) {
  static const std::map<char, Target> kParsers = {{'a', try_audit_records},
                                                  {'c', try_backends_cache_control},
                                                  {'h', try_history_file},
                                                  {'i', try_info_reply},
                                                  {'j', try_journal_damage},
                                                  {'m', try_metrics_damage},
                                                  {'p', try_pools_file_after_reboot},
                                                  {'s', try_script_reply},
                                                  {'t', try_topology_reply}};
  return try_by_letter(kParsers, input);
}

}  // namespace tilegate::fuzz
