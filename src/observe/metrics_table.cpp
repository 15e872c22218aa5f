#include "observe/metrics_table.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "store/descriptor.hpp"
#include "tilegate/store/detail/shard.hpp"

namespace tilegate::detail {
namespace {

constexpr std::size_t kMaxMetricsCapacity = 1 << 20;
/// Rows beyond the capacity, for each domain's anonymous and other callers.
constexpr std::size_t kSharedRows = 256;

// An entry of the index is a row's number below some bits of its key, so that a search need not
// load the rows that it passes.
constexpr std::uint32_t kRowBits = 21;
static_assert(kMaxMetricsCapacity + kSharedRows < 1 << kRowBits);

std::uint32_t entry_of(Key key, std::uint32_t number) {
  return static_cast<std::uint32_t>(key.high) << kRowBits | number;
}
std::uint32_t number_in(std::uint32_t entry) { return entry % (1 << kRowBits); }
bool may_be_of(Key key, std::uint32_t entry) { return entry == entry_of(key, number_in(entry)); }

}  // namespace

struct MetricsFileLabel {
  /// The number changes with the layout.
  std::array<char, 20> text = {"tilegate metrics 2\n"};
  std::uint32_t capacity = 0;

  bool is_older_than(const MetricsFileLabel& other) const {
    constexpr std::size_t kNumberAt = 17;
    return std::equal(text.begin(), text.begin() + kNumberAt, other.text.begin()) &&
           text[kNumberAt] < other.text[kNumberAt];
  }
};

/// Then come the rows, of which number 0 takes what no other can, their details and the index.
struct alignas(64) MetricsTable::Head {
  MetricsFileLabel label;
  std::atomic<std::uint32_t> rows_made;
  MetricsTotals totals;
};

std::size_t MetricsTable::size_for(std::size_t capacity) {
  return sizeof(Head) + (capacity + kSharedRows) *
                            (sizeof(MetricsRow) + sizeof(MetricsDetails) + 2 * sizeof(*index_));
}

absl::StatusOr<std::unique_ptr<MetricsTable>> MetricsTable::open(const MetricsOptions& options) {
  if (options.capacity < 1 || options.capacity > kMaxMetricsCapacity) {
    return absl::InvalidArgumentError(
        fmt::format("the metrics' capacity must be from 1 to {}", kMaxMetricsCapacity));
  }
  if (!options.file.empty()) return map_file(options);
  Mapping mapping = map_memory(size_for(options.capacity), MAP_SHARED | MAP_ANONYMOUS);
  if (!mapping) return file_failure("map", "memory for metrics");
  return std::make_unique<MetricsTable>(std::move(mapping), options.capacity);
}

absl::StatusOr<std::unique_ptr<MetricsTable>> MetricsTable::map_file(
    const MetricsOptions& options) {
  const std::string name = "the metrics file " + options.file;
  const Descriptor file(
      ::open(options.file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW, 0660));
  if (!file) return file_failure("open", name);
  const FileLock lock(file);

  MetricsFileLabel label;
  const ssize_t got = pread(file.get(), &label, sizeof label, 0);
  if (got < 0) return file_failure("read", name);
  if (label.is_older_than(MetricsFileLabel())) {
    // Processes of the earlier release go on with the old file. Counters may start again at 0.
    struct stat status = {};
    const bool is_gone = fstat(file.get(), &status) == 0 && status.st_nlink == 0;
    if (!is_gone && unlink(options.file.c_str()) != 0) return file_failure("replace", name);
    return map_file(options);
  }
  if (got == 0) {
    label.capacity = static_cast<std::uint32_t>(options.capacity);
    if (pwrite(file.get(), &label, sizeof label, 0) < 0) return file_failure("write", name);
  }
  if (label.text != MetricsFileLabel().text || label.capacity < 1 ||
      label.capacity > kMaxMetricsCapacity) {
    return absl::FailedPreconditionError(fmt::format(
        "{} is no metrics file of this release; name another file, or remove it", options.file));
  }

  // A write to a hole of a mapped file kills the process if the disk is full.
  const std::size_t size = size_for(label.capacity);
  if (lseek(file.get(), 0, SEEK_END) < static_cast<off_t>(size)) {
    const int error = posix_fallocate(file.get(), 0, static_cast<off_t>(size));
    if (error != 0) return file_failure("make room in", name, error);
  }
  Mapping mapping = map_memory(size, MAP_SHARED, file.get());
  if (!mapping) return file_failure("map", name);
  return std::make_unique<MetricsTable>(std::move(mapping), label.capacity);
}

MetricsTable::MetricsTable(Mapping mapping, std::size_t capacity)
    : mapping_(std::move(mapping)),
      capacity_(capacity),
      row_count_(capacity + kSharedRows),
      head_(static_cast<Head*>(mapping_.get())),
      rows_(reinterpret_cast<MetricsRow*>(head_ + 1)),
      details_(reinterpret_cast<MetricsDetails*>(rows_ + row_count_)),
      index_(reinterpret_cast<std::atomic<std::uint32_t>*>(details_ + row_count_)) {}

MetricsTotals& MetricsTable::totals() const { return head_->totals; }

[[gnu::flatten]] MetricsRow& MetricsTable::row_of(const Decision& decision) {
  const Decision::Internals inner = decision.internals();
  const Key domain = inner.domain.key;
  MetricsRow* row = nullptr;
  if (decision.consumer_id().empty()) {
    row = find_or_add(anonymous_key_ + domain, TenantKind::anonymous, decision);
  } else {
    const auto kind = inner.account != nullptr ? TenantKind::listed : TenantKind::unlisted;
    row = find_or_add(inner.charge.claims[0].owner.key + domain, kind, decision);
  }
  if (row == nullptr) row = find_or_add(other_key_ + domain, TenantKind::other, decision);
  return row != nullptr ? *row : rows_[0];
}

void MetricsTable::anticipate(Key key, std::size_t zoom_place) const {
  constexpr std::size_t kMostTries = 8;
  const std::size_t first = first_place(key);
  for (std::size_t place = first; place < std::min(first + kMostTries, 2 * row_count_); ++place) {
    const std::uint32_t entry = index_[place].load(std::memory_order_relaxed);
    if (!may_be_of(key, entry) || number_in(entry) >= row_count_) continue;
    prefetch_to_write(&rows_[number_in(entry)]);
    return prefetch_to_write(&rows_[number_in(entry)].units[zoom_place]);
  }
}

bool MetricsTable::is_row_of(const MetricsRow& row, Key key, TenantKind kind,
                             const Decision& decision) const {
  // Ids that users choose can have the same key. Those that a policy lists cannot.
  const bool may_clash = kind == TenantKind::unlisted || row.kind == TenantKind::unlisted;
  return row.key == key && (!may_clash || details_of(row).tenant.view() == decision.consumer_id());
}

MetricsRow* MetricsTable::find_or_add(Key key, TenantKind kind, const Decision& decision) {
  const std::size_t places = 2 * row_count_;
  std::size_t place = first_place(key);
  std::uint32_t made = 0;
  for (std::size_t tried = 0; tried < places; ++tried) {
    std::uint32_t entry = index_[place].load(std::memory_order_acquire);
    if (entry == 0) {
      if (made == 0) made = make_row(key, kind, decision);
      if (made == 0) return nullptr;
      // Whoever loses a race for one key leaves a row unused, which nobody can find.
      if (index_[place].compare_exchange_strong(entry, entry_of(key, made))) return &rows_[made];
    }
    const std::uint32_t number = number_in(entry);
    if (may_be_of(key, entry) && number < row_count_ &&
        is_row_of(rows_[number], key, kind, decision)) {
      return &rows_[number];
    }
    if (++place == places) place = 0;
  }
  return nullptr;
}

[[gnu::noinline]] std::uint32_t MetricsTable::make_row(Key key, TenantKind kind,
                                                       const Decision& decision) {
  const bool is_named = kind == TenantKind::listed || kind == TenantKind::unlisted;
  std::size_t room = is_named ? capacity_ : row_count_ - 1;
  if (kind == TenantKind::unlisted) room -= room / 4;
  std::uint32_t made = head_->rows_made.load();
  do {
    if (made >= room) return 0;
  } while (!head_->rows_made.compare_exchange_weak(made, made + 1));

  MetricsRow& row = rows_[made + 1];
  row.key = key;
  row.kind = kind;
  if (is_named) details_of(row).tenant = decision.consumer_id();
  details_of(row).domain = decision.domain();
  return made + 1;
}

std::vector<const MetricsRow*> MetricsTable::rows() const {
  std::vector<const MetricsRow*> found;
  if (head_->rows_made.load() >= row_count_ - 1) found.push_back(&rows_[0]);
  for (std::size_t place = 0; place < 2 * row_count_; ++place) {
    const std::uint32_t number = number_in(index_[place].load(std::memory_order_acquire));
    if (number != 0 && number < row_count_) found.push_back(&rows_[number]);
  }
  return found;
}

}  // namespace tilegate::detail
