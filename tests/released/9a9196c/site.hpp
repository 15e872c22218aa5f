#pragma once

// What the programs of this folder share. They use nothing else of tests/, which may change.

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

namespace released {

/// A tile costs 64 at zoom 3, 8 at zoom 12 and 1 at zoom 18. The API key of `acme` is `test`.
inline constexpr const char* kPolicy = R"(
quota_tier: [{name: Gold, limit: 700, limit_unit: year}]
security:
  - name: acme
    rate_limiting: {limit: 100, limit_unit: year}
    api_key_sha256: [9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08]
anonymous: {limit: 1000, limit_unit: year}
cors: ["*"]
domains:
  - name: maps
    cost: {cache_hit: 2, max_features: 1000}
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}.png"}
      - {name: ows, url_path: /ows, protocol: ows}
  - name: spare
)";

using Headers = std::map<std::string, std::string>;

/// A temporary folder that holds `kPolicy`.
class Site {
 public:
  Site() {
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
    write("policy.yaml", kPolicy);
  }
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site() { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::string policy() const { return path("policy.yaml"); }

  std::string write(const std::string& name, std::string_view text) const {
    std::ofstream(path(name)) << text;
    return path(name);
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "tilegate-released-XXXXXX";
};

}  // namespace released

// Expects each member, given in parentheses, to equal the value in its place.
#define RELEASED_LIST(...) __VA_ARGS__
#define EXPECT_EACH(members, ...)                   \
  EXPECT_EQ(std::make_tuple(RELEASED_LIST members), \
            decltype(std::make_tuple(RELEASED_LIST members))(__VA_ARGS__))
