#pragma once

// The little that the store needs of Asio and OpenSSL, so that one source file includes them.
//
// Only the thread that is running a loop may touch that loop's timers and streams. Their callbacks
// come from inside `run_one` and `poll`, and never after the timer or stream is destroyed.

#include <absl/status/statusor.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>

namespace tilegate::redis {

using Duration = std::chrono::steady_clock::duration;
using TimePoint = std::chrono::steady_clock::time_point;

inline TimePoint steady_now() { return std::chrono::steady_clock::now(); }

inline constexpr std::size_t kMaxSocketPath = 107;

struct Address {
  std::string host;        ///< A name, an IP address, or the path of a Unix socket.
  std::uint16_t port = 0;  ///< 0 for a Unix socket.

  std::string to_string() const { return port == 0 ? host : host + ':' + std::to_string(port); }

  friend bool operator==(const Address& a, const Address& b) {
    return a.port == b.port && a.host == b.host;
  }
  friend bool operator<(const Address& a, const Address& b) {
    return std::tie(a.host, a.port) < std::tie(b.host, b.port);
  }
};

struct TlsSettings {
  std::string ca_file;      ///< Empty for the system's authorities.
  std::string cert_file;    ///< Empty if the client shows no certificate.
  std::string key_file;     ///< The key of `cert_file`.
  std::string server_name;  ///< What certificates must name; empty for the host connected to.
};

struct TlsContext;
absl::StatusOr<std::shared_ptr<TlsContext>> load_tls_context(const TlsSettings& settings);

/// Has no thread of its own. Its constructor and those below throw if the system is out of files.
class EventLoop {
 public:
  EventLoop();

  /// Blocks until one thing has happened.
  void run_one();
  /// Handles what has happened already.
  void poll();
  /// Makes `run_one` return. Thread-safe.
  void wake();

 private:
  friend class Timer;
  friend class Stream;
  struct State;
  std::shared_ptr<State> state_;
};

/// Setting it later and later, as each call does, costs no system call.
class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> on_due);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void set(TimePoint due);
  void cancel();
  bool is_set() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// A socket that connects, resolves names and shakes hands without blocking. It raises no SIGPIPE,
/// and neither a forked child nor a program that the host runs inherits it.
class Stream {
 public:
  /// Each callback may destroy the stream.
  class Listener {
   public:
    virtual void on_connected() = 0;
    virtual void on_received(std::string_view bytes) = 0;
    virtual void on_broken(const std::string& reason) = 0;

   protected:
    ~Listener() = default;
  };

  /// Each `attempt` begins with another of a name's addresses, in case one swallows packets.
  Stream(EventLoop& loop, const Address& address, TlsContext* tls, std::size_t attempt,
         Listener& listener);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Needs `on_connected` to have come.
  void write(std::string_view bytes);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace tilegate::redis
