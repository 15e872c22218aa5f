#include "store/redis/connection.hpp"

#include <fmt/format.h>

#include <system_error>
#include <utility>

namespace tilegate::redis {
namespace {

/// A value in a list of names and values.
std::string_view property(const Reply& list, std::string_view name) {
  for (std::size_t i = 0; i < list.elements.size(); i += 2) {
    if (list[i].text == name) return list[i + 1].text;
  }
  return {};
}

}  // namespace

Connection::Connection(EventLoop& loop, const Options& options, Address address, Purpose purpose,
                       Events events)
    : loop_(loop),
      options_(options),
      address_(std::move(address)),
      purpose_(purpose),
      events_(std::move(events)),
      silence_(loop, [this] { on_silence(); }) {}

void Connection::open() {
  open_ = true;
  expect_answer();
  try {
    reader_.emplace();
    stream_.emplace(loop_, address_, options_.tls.get(), attempts_++,
                    static_cast<Stream::Listener&>(*this));
  } catch (const std::system_error& error) {
    // Reported from the loop, like every other failure.
    start_failure_ = error.what();
    silence_.set(steady_now());
  }
}

void Connection::close() {
  stream_.reset();
  unsent_.clear();
  handlers_.clear();
  silence_.cancel();
  open_ = ready_ = false;
}

void Connection::send(const Command& command, Handler handler) {
  append_command(unsent_, command);
  handlers_.push_back(std::move(handler));
}

void Connection::flush() {
  if (unsent_.empty()) return;
  if (!silence_.is_set()) expect_answer();
  stream_->write(unsent_);
  unsent_.clear();
}

void Connection::on_connected() {
  const bool sentinel =
      purpose_ == Purpose::discovery && options_.deployment == Deployment::sentinel;
  const Credentials& login = sentinel ? options_.sentinel_credentials : options_.credentials;
  if (!login.user.empty() || !login.password.empty()) {
    const std::string user = login.user.empty() ? "default" : login.user;
    send({"AUTH", user, login.password}, [this](const Reply& reply) {
      // Only the code: the rest of an error can quote the command.
      if (reply.is_error) {
        on_broken(fmt::format("it refused the user or password ({})", reply.error_code()));
      }
    });
  }
  if (purpose_ == Purpose::counters && options_.database != 0) {
    send({"SELECT", std::to_string(options_.database)}, [this](const Reply& reply) {
      if (reply.is_error && reply.error_code() != "NOAUTH") on_broken(reply.text);
    });
  }
  send({"HELLO", "2"}, [this](const Reply& hello) {
    if (const auto objection = objection_to(hello)) return on_broken(*objection);
    ready_ = true;
    events_.ready();
  });
  flush();
}

std::optional<std::string> Connection::objection_to(const Reply& hello) const {
  if (hello.error_code() == "NOAUTH") return "it asks for a password";
  if (hello.is_error) return hello.text;

  const std::string_view mode = property(hello, "mode");
  const bool wants_cluster = options_.deployment == Deployment::cluster;
  if ((mode == "cluster") != wants_cluster) {
    return wants_cluster ? "it is not part of a cluster; use redis://"
                         : "it is part of a cluster; use redis+cluster://";
  }
  if (purpose_ == Purpose::discovery) {
    if (!wants_cluster && mode != "sentinel") return "it is not a sentinel";
  } else if (mode == "sentinel") {
    return "it is a sentinel; use redis+sentinel://";
  } else if (property(hello, "role") != "master") {
    return "it is a replica, whose counts may be stale";
  }
  return std::nullopt;
}

void Connection::on_received(std::string_view bytes) {
  reader_->feed(bytes);
  while (open_) {
    const absl::StatusOr<std::optional<Reply>> reply = reader_->next();
    if (!reply.ok()) return on_broken("it does not speak Redis's protocol");
    if (!*reply) break;
    if (handlers_.empty()) return on_broken("it answered unasked");
    const Handler handler = std::move(handlers_.front());
    handlers_.pop_front();
    handlers_.empty() ? silence_.cancel() : expect_answer();
    handler(**reply);
  }
  flush();
}

void Connection::on_broken(const std::string& reason) {
  const std::string message = fmt::format("Redis at {}: {}", address_.to_string(), reason);
  close();
  events_.lost(message);
}

void Connection::expect_answer() {
  overdue_ = false;
  silence_.set(steady_now() + options_.deadline);
}

void Connection::on_silence() {
  if (!stream_) return on_broken(start_failure_);
  if (overdue_) return on_broken("it did not answer in time");
  overdue_ = true;
  silence_.set(steady_now() + options_.io_timeout() - options_.deadline);
  if (events_.overdue) events_.overdue();
}

}  // namespace tilegate::redis
