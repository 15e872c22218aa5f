#include "policy/files.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "policy/read.hpp"

namespace tilegate::policy_file {
namespace {

/// Stops once it has more than `most` bytes, so that an endless file ends too.
std::error_code read_bytes(const std::filesystem::path& path, std::size_t most,
                           std::string& bytes) {
  constexpr std::size_t kChunk = std::size_t{1} << 16;
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  if (!file) return {errno, std::generic_category()};
  std::error_code has_no_size;
  const std::uintmax_t expected = std::filesystem::file_size(path, has_no_size);
  if (!has_no_size) bytes.reserve(std::min<std::uintmax_t>(expected, most) + 2 * kChunk);
  while (bytes.size() <= most && std::feof(file.get()) == 0) {
    const std::size_t size = bytes.size();
    bytes.resize(size + kChunk);
    bytes.resize(size + std::fread(&bytes[size], 1, kChunk, file.get()));
    if (std::ferror(file.get()) != 0) return {errno, std::generic_category()};
  }
  return {};
}

}  // namespace

void Files::fail(const Origin& origin, std::string cause, std::string remedy) {
  report_.error(origin, std::move(cause), std::move(remedy));
  report_.mark_incomplete();
}

void Files::read_file(const std::filesystem::path& path, const Origin& named_at) {
  if (before_read_) before_read_(path);
  std::error_code no_such_name;  // A pipe has none.
  std::string identity = std::filesystem::canonical(path, no_such_name).string();
  if (no_such_name) identity = path.string();
  if (const auto [known, fresh] = finished_.emplace(identity, false); !fresh) {
    if (known->second) return;
    report_.error(named_at, fmt::format("including '{}' here makes a cycle", path.string()),
                  "remove this entry");
    return;
  }

  std::string text;
  if (depth_ > kMaxIncludeDepth) {
    fail(named_at, fmt::format("includes are nested more than {} deep", kMaxIncludeDepth),
         "list the files in the first one");
  } else if (path.native().find("://") != std::string::npos) {
    fail(named_at, "the policy's path is a URL (not shown, in case it holds a password)",
         "name a file; a store's URL is a setting of its own");
  } else if (documents_ != nullptr && documents_->count(identity) > 0) {
    read_document(*documents_->at(identity), path.parent_path());
  } else if (const std::error_code failure = read_bytes(path, bytes_left_, text)) {
    fail(named_at, fmt::format("cannot read '{}': {}", path.string(), failure.message()),
         named_at.file ? "name a file, relative to the one that includes it"
                       : "check the path, or write a policy with `tilegate init`");
  } else {
    auto document = read_text(text, path.string(), path.parent_path());
    if (documents_ != nullptr) documents_->emplace(identity, std::move(document));
  }
  finished_[identity] = true;
}

std::shared_ptr<const Document> Files::read_text(std::string_view text, const std::string& name,
                                                 const std::filesystem::path& directory) {
  auto document = std::make_shared<Document>();
  document->file = std::make_shared<const std::string>(name);
  document->bytes = text.size();
  if (text.size() <= bytes_left_) parse_document(text, *document, values_left_, report_);
  read_document(*document, directory);
  return document;
}

void Files::read_document(const Document& document, const std::filesystem::path& directory) {
  const Origin start{document.file, 1, 1};
  if (document.bytes > bytes_left_ || document.values > values_left_) {
    fail(start,
         document.bytes > bytes_left_
             ? fmt::format("the policy is larger than {} MiB", kMaxPolicyBytes >> 20)
             : fmt::format("the policy has more than {} values", kMaxValues),
         "let the host resolve consumers and pass their tiers, instead of listing them");
    return;
  }
  bytes_left_ -= document.bytes;
  values_left_ -= document.values;
  if (document.root == nullptr) {
    report_.mark_incomplete();
    return;
  }
  const Value root(document, report_);
  if (!root.present()) {
    // A server that reloads may catch its file while it is being written.
    if (depth_ == 0) fail(start, "the policy is empty", "write one with `tilegate init`");
    return;
  }
  if (!root.is(TreeNode::Kind::mapping)) report_.mark_incomplete();

  const Fields top(root, policy_shape());
  claim_settings(top);
  read_policy(top, policy_);
  ++depth_;
  for (const Value& item : top["include"].items()) {
    if (const auto path = item.text()) read_file(directory / *path, item.origin());
  }
  --depth_;
}

void Files::claim_settings(const Fields& top) {
  for (const std::string_view key : policy_setting_keys()) {
    const Value value = top[key];
    if (!value.written()) continue;
    const auto [first, fresh] = settings_.emplace(key, value.key_origin());
    if (fresh) continue;
    report_.error(value.key_origin(),
                  fmt::format("`{}` is given twice, first at {}:{}", key, *first->second.file,
                              first->second.line),
                  "keep it in one file");
  }
}

}  // namespace tilegate::policy_file
