#include "redis/protocol.hpp"

#include <absl/container/inlined_vector.h>
#include <hiredis.h>

#include <new>

namespace tilegate::redis {
namespace {

Reply copy_reply(const redisReply& source) {
  Reply reply;
  reply.is_error = source.type == REDIS_REPLY_ERROR;
  reply.integer = source.integer;
  if (source.str != nullptr) reply.text.assign(source.str, source.len);
  reply.elements.reserve(source.elements);
  for (std::size_t i = 0; i < source.elements; ++i) {
    reply.elements.push_back(copy_reply(*source.element[i]));
  }
  return reply;
}

}  // namespace

void append_command(std::string& out, const Command& command) {
  absl::InlinedVector<const char*, 8> words;
  absl::InlinedVector<std::size_t, 8> sizes;
  for (const std::string_view word : command) {
    words.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  char* bytes = nullptr;
  const auto size =
      redisFormatCommandArgv(&bytes, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) throw std::bad_alloc();
  const std::unique_ptr<char, void (*)(char*)> owner(bytes, redisFreeCommand);
  out.append(bytes, static_cast<std::size_t>(size));
}

const Reply& Reply::operator[](std::size_t index) const {
  static const Reply* const nothing = new Reply;
  return index < elements.size() ? elements[index] : *nothing;
}

ReplyReader::ReplyReader() : reader_(redisReaderCreate(), redisReaderFree) {
  if (!reader_) throw std::bad_alloc();
}

void ReplyReader::feed(std::string_view bytes) {
  // A failure stays in the reader, and `next` reports it.
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

absl::StatusOr<std::optional<Reply>> ReplyReader::next() {
  void* reply = nullptr;
  if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK) {
    return absl::DataLossError(reader_->errstr);
  }
  if (reply == nullptr) return std::optional<Reply>();
  const std::unique_ptr<void, void (*)(void*)> owner(reply, freeReplyObject);
  return std::optional(copy_reply(*static_cast<const redisReply*>(reply)));
}

}  // namespace tilegate::redis
