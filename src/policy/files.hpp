#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "policy/fields.hpp"
#include "tilegate/policy/load.hpp"

namespace tilegate::policy_file {

/// Of all of a policy's files together.
inline constexpr std::size_t kMaxPolicyBytes = std::size_t{64} << 20;
inline constexpr std::size_t kMaxIncludeDepth = 16;

/// Hears of each file just before it is read.
using BeforeRead = std::function<void(const std::filesystem::path&)>;

/// Parsed files, by their canonical path. A load takes a file from here if it can, and adds the
/// files that it has to read.
using Documents = std::map<std::string, std::shared_ptr<const Document>>;

/// `load_policy`, for one who watches or edits the files.
absl::StatusOr<std::shared_ptr<const Policy>> load(const std::filesystem::path& path,
                                                   const LoadOptions& options,
                                                   BeforeRead before_read,
                                                   Documents* documents = nullptr);

/// Reads a policy's files into one definition: each file, then those that it includes.
class Files {
 public:
  Files(PolicyDefinition& policy, Report& report, BeforeRead before_read = {},
        Documents* documents = nullptr)
      : policy_(policy),
        report_(report),
        before_read_(std::move(before_read)),
        documents_(documents) {}

  /// `named_at` is the `include` entry, if there is one.
  void read_file(const std::filesystem::path& path, const Origin& named_at = {});
  std::shared_ptr<const Document> read_text(std::string_view text, const std::string& name,
                                            const std::filesystem::path& directory = {});

 private:
  void read_document(const Document& document, const std::filesystem::path& directory);
  void fail(const Origin& origin, std::string cause, std::string remedy);
  void claim_settings(const Fields& top);

  PolicyDefinition& policy_;
  Report& report_;
  BeforeRead before_read_;
  Documents* documents_;
  std::size_t bytes_left_ = kMaxPolicyBytes;
  std::size_t values_left_ = kMaxValues;
  std::size_t depth_ = 0;
  absl::flat_hash_map<std::string, bool> finished_;  // By canonical path.
  absl::flat_hash_map<std::string_view, Origin> settings_;
};

}  // namespace tilegate::policy_file
