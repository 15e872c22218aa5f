#include "store/redis/protocol.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>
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
  // hiredis would call `snprintf` for each length, which takes longer than the rest of a charge.
  const auto append_length = [&](char kind, std::size_t length) {
    const fmt::format_int digits(length);
    out.append(1, kind).append(digits.data(), digits.size()).append("\r\n");
  };
  append_length('*', command.size());
  for (const std::string_view word : command) {
    append_length('$', word.size());
    out.append(word).append("\r\n");
  }
}

const Reply& Reply::operator[](std::size_t index) const {
  static const Reply* const nothing = new Reply;
  return index < elements.size() ? elements[index] : *nothing;
}

std::int64_t number_in(std::string_view text) {
  std::int64_t number = 0;
  return absl::SimpleAtoi(std::string(text), &number) ? number : 0;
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
