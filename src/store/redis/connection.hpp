#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "store/redis/network.hpp"
#include "store/redis/options.hpp"
#include "store/redis/protocol.hpp"

namespace tilegate::redis {

/// One connection to a server: it logs in, checks what the server is, pairs replies with commands
/// and notices silence. It can be opened again after it has closed.
class Connection final : Stream::Listener {
 public:
  enum class Purpose : std::uint8_t {
    counters,   ///< The server must be a primary.
    discovery,  ///< It is a sentinel, or any node of a cluster.
  };

  /// Any of these, and a reply's handler, may close the connection but not destroy it.
  struct Events {
    std::function<void()> ready;
    /// The deadline passed with no answer. One may still come.
    std::function<void()> overdue;
    /// Not called for `close()`. Handlers that were waiting are dropped.
    std::function<void(const std::string& reason)> lost;
  };
  using Handler = std::function<void(const Reply&)>;

  Connection(EventLoop& loop, const Options& options, Address address, Purpose purpose,
             Events events);

  const Address& address() const { return address_; }
  bool is_open() const { return open_; }
  bool is_ready() const { return ready_; }

  void open();
  void close();

  /// Needs `is_ready()`. Nothing leaves until `flush`.
  void send(const Command& command, Handler handler);
  void flush();

 private:
  void on_connected() override;
  void on_received(std::string_view bytes) override;
  void on_broken(const std::string& reason) override;
  void on_silence();
  void expect_answer();
  std::optional<std::string> objection_to(const Reply& hello) const;

  EventLoop& loop_;
  const Options& options_;
  Address address_;
  Purpose purpose_;
  Events events_;

  std::optional<Stream> stream_;
  std::optional<ReplyReader> reader_;
  std::string unsent_;
  std::deque<Handler> handlers_;
  Timer silence_;
  std::string start_failure_;  ///< Why `open` could not even begin.
  std::size_t attempts_ = 0;
  bool open_ = false;
  bool ready_ = false;
  bool overdue_ = false;
};

}  // namespace tilegate::redis
