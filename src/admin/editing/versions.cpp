#include "admin/editing/versions.hpp"

#include <algorithm>
#include <functional>
#include <system_error>

#include "admin/editing/safe_file.hpp"
#include "admin/error.hpp"
#include "admin/text.hpp"
#include "observe/audit_record.hpp"
#include "store/descriptor.hpp"

namespace tilegate::admin {

std::filesystem::path Versions::file(std::int64_t number, const char* extension) const {
  return folder_ / (std::to_string(number) + extension);
}

std::vector<std::int64_t> Versions::numbers() const {
  std::vector<std::int64_t> found;
  std::error_code none_yet;
  for (const auto& each : std::filesystem::directory_iterator(folder_, none_yet)) {
    const auto number = parse_number<std::int64_t>(each.path().stem().native());
    if (number && each.path().extension() == ".json") found.push_back(*number);
  }
  std::sort(found.begin(), found.end(), std::greater<>());
  return found;
}

std::optional<Json> Versions::record(std::int64_t number) const {
  const auto text = catch_errors([&] { return read_whole_file(file(number, ".json")); });
  Json json = Json::parse(text.value_or(""), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return std::nullopt;
  return json;
}

std::string Versions::text(std::int64_t number) const {
  return read_whole_file(file(number, ".yaml"));
}

std::int64_t Versions::prepare(std::string_view text) const {
  std::error_code failure;
  std::filesystem::create_directories(folder_, failure);
  if (failure) {
    throw Error(absl::ResourceExhaustedError(
        detail::file_failure("make", folder_.native(), failure.value()).message()));
  }
  const std::vector<std::int64_t> kept = numbers();
  const std::int64_t number = kept.empty() ? 1 : kept.front() + 1;
  write_private_file(file(number, ".yaml"), text);
  return number;
}

void Versions::add_record(std::int64_t number, const Json& record) const {
  write_private_file(file(number, ".json"), detail::audit_line(record));
  const std::vector<std::int64_t> kept = numbers();
  std::error_code tried_again_next_time;
  for (std::size_t i = kMostKept; i < kept.size(); ++i) {
    std::filesystem::remove(file(kept[i], ".yaml"), tried_again_next_time);
    std::filesystem::remove(file(kept[i], ".json"), tried_again_next_time);
  }
}

}  // namespace tilegate::admin
