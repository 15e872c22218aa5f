#include <algorithm>
#include <exception>
#include <list>
#include <string>
#include <string_view>

#include "projection.hpp"
#include "store/mutex.hpp"
#include "tilegate/cost/detail/crs_code.hpp"
#include "tilegate/gdal.hpp"

namespace tilegate::gdal {
namespace {

/// Empty unless `code` is a plain code of a known authority, which is all that GDAL gets to see.
std::string urn_of(std::string_view code) {
  if (detail::crs_code(code) != code) return {};
  std::string authority(detail::take_until(code, ':'));
  std::string identifier(code);
  if (authority == "CRS") {
    authority = "OGC";
    identifier.insert(0, "CRS");
  }
  // ArcGIS publishes its own codes, which lie above EPSG's, under that name.
  const bool is_high = code.size() > 5 || (code.size() == 5 && code > "32767");
  if (authority == "EPSG" && is_high) authority = "ESRI";
  if (!detail::is_one_of(authority, {"EPSG", "ESRI", "IGNF", "OGC"})) return {};
  return "urn:ogc:def:crs:" + authority + "::" + identifier;
}

class OsrResolver final : public CrsResolver {
 public:
  explicit OsrResolver(CrsResolverOptions options) : max_cached_(options.max_cached) {}

  std::optional<CrsFacts> describe(std::string_view code) const noexcept override {
    return with_projection<CrsFacts>(code, [](Projection& found) { return found.facts(); });
  }

  std::optional<GeoBox> to_wgs84(std::string_view code, const Box& box) const noexcept override {
    return with_projection<GeoBox>(code, [&box](Projection& found) { return found.to_wgs84(box); });
  }

 private:
  /// Has a lock of its own, so that loading one CRS holds up no other.
  struct Entry {
    std::string urn;
    detail::Mutex mutex;
    std::optional<Projection> projection ABSL_GUARDED_BY(mutex);
  };

  template <typename Result, typename Use>
  std::optional<Result> with_projection(std::string_view code, Use use) const noexcept {
    try {
      const std::string urn = urn_of(code);
      if (urn.empty()) return std::nullopt;
      const QuietErrors quiet;
      const std::shared_ptr<Entry> entry = find_or_add(urn);
      const detail::MutexLock lock(entry->mutex);
      if (!entry->projection) {
        OGRSpatialReference crs;
        if (crs.importFromURN(urn.c_str()) != OGRERR_NONE) crs.Clear();
        entry->projection.emplace(crs);
      }
      if (!entry->projection->facts()) return std::nullopt;
      return use(*entry->projection);
    } catch (const std::exception&) {
      return std::nullopt;  // The box then gets the higher of its possible prices.
    }
  }

  std::shared_ptr<Entry> find_or_add(const std::string& urn) const {
    std::list<std::shared_ptr<Entry>> evicted;  // Destroyed after the lock is released.
    const detail::MutexLock lock(mutex_);
    const auto found = std::find_if(recent_.begin(), recent_.end(),
                                    [&urn](const auto& entry) { return entry->urn == urn; });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return recent_.front();
    }
    auto entry = std::make_shared<Entry>();
    entry->urn = urn;
    recent_.push_front(entry);
    if (recent_.size() > max_cached_) evicted.splice(evicted.end(), recent_, --recent_.end());
    return entry;
  }

  std::size_t max_cached_;
  mutable detail::Mutex mutex_;
  /// The most recently used first.
  mutable std::list<std::shared_ptr<Entry>> recent_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<const CrsResolver> make_crs_resolver(CrsResolverOptions options) {
  return std::make_shared<OsrResolver>(options);
}

}  // namespace tilegate::gdal
