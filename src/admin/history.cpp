#include "admin/history.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "admin/error.hpp"
#include "admin/live_store.hpp"
#include "admin/lookup.hpp"
#include "admin/periods.hpp"
#include "admin/text.hpp"
#include "observe/consumer_counters.hpp"
#include "store/history/history_store.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::admin {
namespace {

/// In the order of `HistoryColumn`.
constexpr std::array<std::string HistoryRow::*, kHistoryColumnNames.size()> kHistoryCells = {
    &HistoryRow::day, &HistoryRow::domain, &HistoryRow::key, &HistoryRow::layer,
    &HistoryRow::outcome};

/// How much of one consumer's period a query asks for.
struct PeriodPart {
  enum class Kind : std::uint8_t { none, some_days, whole };
  Kind kind = Kind::none;
  /// The days whose rows count. A change of the billing day can leave rows outside their period.
  absl::CivilDay first = absl::CivilDay::min();
  absl::CivilDay last = absl::CivilDay::max();
};

class HistoryReader {
 public:
  HistoryReader(const Policy& policy, CounterStore& store, const HistoryQuery& query, Instant now)
      : policy_(policy), store_(store), query_(query), now_(now.unix_seconds()) {}

  HistoryReport read() {
    if (!store_.history_store()) throw Error(detail::keeps_no_history());
    const auto [first, last] = periods();
    for (Month period = first; period.index <= last.index; ++period.index) {
      if (meter_expiry(period) > now_) read_period(period);
    }
    require_known_names();
    for (auto& [key, row] : rows_) {
      if (row.requests != 0 || row.units != 0) report_.rows.push_back(std::move(row));
    }
    return std::move(report_);
  }

 private:
  /// The first and the last that may hold any of the query's days.
  std::pair<Month, Month> periods() const {
    const Calendar& calendar = policy_.calendar();
    if (query_.period) {
      if (query_.from || query_.to) throw invalid_option("period cannot be given with days");
      const Month period = metered_month(query_.period, calendar, now_);
      return {period, period};
    }
    const absl::CivilDay first = query_.from.value_or(last_day_);
    if (first > today_) throw Error(absl::FormatCivilTime(first) + " has not begun");
    if (first > last_day_) throw invalid_option("from must not be after the last day");
    const auto month_of_day = [&](absl::CivilDay day) {
      return metered_month(Month::of(static_cast<int>(day.year()), day.month()), calendar, now_);
    };
    // A period that starts late in one month runs into the next.
    return {Month{month_of_day(first).index - 1}, month_of_day(last_day_)};
  }

  PeriodPart part_of(Month month, const detail::Account* account) const {
    if (query_.period) return {PeriodPart::Kind::whole};
    const Period period = billing_period(policy_, account, month);
    const absl::CivilDay start = day_at(policy_, period.start);
    const absl::CivilDay end = std::min(day_at(policy_, period.end - 1), today_);
    const bool is_default = !query_.from && !query_.to;
    if (!query_.from && (last_day_ < start || last_day_ > end))
      return {PeriodPart::Kind::none, end + 1, end};
    if (is_default) return {PeriodPart::Kind::whole};
    const absl::CivilDay first = query_.from.value_or(start);
    if (start > last_day_ || end < first) return {PeriodPart::Kind::none, first, last_day_};
    if (first <= start && end <= last_day_) return {PeriodPart::Kind::whole};
    return {PeriodPart::Kind::some_days, first, last_day_};
  }

  void read_period(Month period) {
    std::map<std::string, PeriodPart> parts;
    const auto part_for = [&](const std::string& id) -> const PeriodPart& {
      const auto [place, is_new] = parts.try_emplace(id);
      if (is_new) place->second = part_of(period, account_of(id));
      return place->second;
    };
    if (!wanted_id_.empty() && part_for(wanted_id_).first > part_for(wanted_id_).last) return;

    // By consumer and domain. The bills are read last, since the history lags behind them.
    std::map<std::pair<std::string, std::string>, Units> unexplained;
    require(
        store_.history_store()->read(period, wanted_id_, [&](const detail::HistoryEntry& entry) {
          if (!is_wanted(entry.domain)) return;
          Units& rest = unexplained[{entry.consumer, entry.domain}];
          rest = std::clamp(rest - entry.counts.units, -kMaxTotal, kMaxTotal);
          const PeriodPart& part = part_for(entry.consumer);
          if (part.first <= entry.day && entry.day <= part.last) add_entry(entry);
        }));
    for (const Usage& meter : read_meters(store_, period, wanted_id_)) {
      if (is_wanted(meter.domain)) unexplained[{meter.consumer, meter.domain}] += meter.used;
    }
    has_found_any_ = has_found_any_ || !unexplained.empty();

    for (const auto& [whose, units] : unexplained) {
      const PeriodPart::Kind kind = part_for(whose.first).kind;
      if (kind == PeriodPart::Kind::some_days) report_.unexplained_elsewhere += units;
      if (kind != PeriodPart::Kind::whole || units == 0) continue;
      const std::string mark(kUnexplained);
      add_row({{}, whose.first, {}, whose.second, mark, mark, mark, 0, units, true});
    }
  }

  void add_entry(const detail::HistoryEntry& entry) {
    const detail::HistoryCounts& counts = entry.counts;
    const bool is_adjustment = entry.outcome == detail::kAdjustment;
    const auto or_mark = [&](const std::string& cell) {
      return is_adjustment ? entry.outcome : cell;
    };
    add_row({{},
             entry.consumer,
             fmt::format("{}-{:02}-{:02}", entry.day.year(), entry.day.month(), entry.day.day()),
             entry.domain,
             or_mark(entry.key),
             or_mark(entry.layer),
             entry.outcome,
             is_by_layer_ ? counts.layer_requests : counts.requests,
             counts.units});
  }

  /// Adds to the row that has the same cells in the query's columns.
  void add_row(const HistoryRow& full) {
    const detail::Account* const account = account_of(full.consumer_id);
    const std::string& name = account != nullptr ? account->consumer->name : full.consumer_id;
    std::vector<std::string> cells;
    cells.reserve(query_.by.size());
    for (const HistoryColumn column : query_.by) cells.push_back(full.cell(column));
    // A total, and a total for each domain, is the bill itself.
    const bool stands_apart =
        full.unexplained && std::any_of(query_.by.begin(), query_.by.end(), [](HistoryColumn each) {
          return each != HistoryColumn::domain;
        });
    const auto [place, is_new] =
        rows_.try_emplace({name, full.consumer_id, stands_apart, std::move(cells)});
    HistoryRow& row = place->second;
    if (is_new) {
      row.consumer = name;
      row.consumer_id = full.consumer_id;
      row.unexplained = stands_apart;
      for (const HistoryColumn column : query_.by) {
        row.*kHistoryCells[static_cast<std::size_t>(column)] = full.cell(column);
      }
    }
    row.requests = std::clamp(row.requests + full.requests, -kMaxTotal, kMaxTotal);
    row.units = std::clamp(row.units + full.units, -kMaxTotal, kMaxTotal);
  }

  void require_known_names() const {
    if (has_found_any_) return;
    if (!wanted_id_.empty() && account_of(wanted_id_) == nullptr) {
      throw unknown_name("consumer", query_.consumer, "that time");
    }
    if (!query_.domain.empty() && !policy_.compiled().domains_by_name.contains(query_.domain)) {
      throw unknown_name("domain", query_.domain, "that time");
    }
  }

  bool is_wanted(const std::string& domain) const {
    return query_.domain.empty() || domain == query_.domain;
  }

  const detail::Account* account_of(std::string_view id) const {
    const auto found = accounts_.find(id);
    return found != accounts_.end() ? found->second : nullptr;
  }

  const Policy& policy_;
  CounterStore& store_;
  const HistoryQuery& query_;
  const UnixSeconds now_;
  const absl::CivilDay today_ = day_at(policy_, now_);
  const absl::CivilDay last_day_ = std::min(query_.to.value_or(today_), today_);
  const std::string wanted_id_ = consumer_id_of(policy_, query_.consumer);
  const bool is_by_layer_ =
      std::count(query_.by.begin(), query_.by.end(), HistoryColumn::layer) > 0;
  const detail::AccountsById accounts_ = detail::accounts_by_id(policy_);

  std::map<std::tuple<std::string, std::string, bool, std::vector<std::string>>, HistoryRow> rows_;
  HistoryReport report_;
  bool has_found_any_ = false;
};

}  // namespace

const std::string& HistoryRow::cell(HistoryColumn column) const {
  return this->*kHistoryCells[static_cast<std::size_t>(column)];
}

std::vector<HistoryColumn> parse_history_columns(std::string_view list) {
  std::vector<HistoryColumn> columns;
  for (const auto piece : absl::StrSplit(detail::to_absl(list), ',')) {
    const std::string_view name = detail::trim(detail::from_absl(piece));
    const auto* const found = std::find_if(
        kHistoryColumnNames.begin(), kHistoryColumnNames.end(),
        [&](std::string_view known) { return detail::equals_ignoring_case(known, name); });
    if (found == kHistoryColumnNames.end()) {
      throw invalid_option(fmt::format("by takes any of {}, with commas between them",
                                       fmt::join(kHistoryColumnNames, ", ")));
    }
    const auto column = static_cast<HistoryColumn>(found - kHistoryColumnNames.begin());
    if (std::count(columns.begin(), columns.end(), column) == 0) columns.push_back(column);
  }
  return columns;
}

HistoryReport report_history(const Policy& policy, CounterStore& store, const HistoryQuery& query,
                             Instant now) {
  return HistoryReader(policy, store, query, now).read();
}

}  // namespace tilegate::admin
