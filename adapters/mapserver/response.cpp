#include "response.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <string>

#include "tilegate/detail/text.hpp"
#include "tilegate/mapserver.hpp"

namespace tilegate::mapserver {
namespace {

/// Errors of the server's own files, databases, upstream services and memory. Not `MS_IMGERR`,
/// which says that a layer was not drawn, whoever was at fault.
constexpr std::array kServerErrors = {
    MS_IOERR,  MS_MEMERR,   MS_TTFERR,           MS_DBFERR,     MS_SHPERR,     MS_JOINERR,
    MS_OGRERR, MS_QUERYERR, MS_ORACLESPATIALERR, MS_WMSCONNERR, MS_WFSCONNERR, MS_FGBERR};

bool has_server_error() {
  for (const errorObj* error = msGetErrorObj(); error != nullptr; error = error->next) {
    if (std::count(kServerErrors.begin(), kServerErrors.end(), error->code) > 0) return true;
  }
  return false;
}

/// The way to the client. It can hold output back, so that a renderer need not wait for the client.
class ClientOutput {
 public:
  ClientOutput(const msIOContext& client, bool holds_back)
      : client_(client), holds_back_(holds_back) {}

  const msIOContext& context() const { return client_; }
  bool has_hung_up() const { return hung_up_; }

  void send(std::string_view text) {
    if (!holds_back_) return write(text);
    if (held_.size() + text.size() > kMaxHeldSize) flush();
    if (text.size() > kMaxHeldSize) return write(text);
    held_.append(text);
    if (Clock::now() - flushed_at_ > kMaxHeldTime) flush();
  }

  void flush() {
    write(held_);
    held_.clear();
    flushed_at_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::size_t kMaxHeldSize = 16 << 20;
  /// A web server gives up on a backend that stays silent; nginx does after a minute.
  static constexpr std::chrono::seconds kMaxHeldTime{10};

  void write(std::string_view text) {
    const int size = static_cast<int>(text.size());
    if (size > 0 && !hung_up_) hung_up_ = msIO_contextWrite(&client_, text.data(), size) != size;
  }

  msIOContext client_;
  bool holds_back_;
  std::string held_;
  Clock::time_point flushed_at_ = Clock::now();
  bool hung_up_ = false;
};

/// Stands in for MapServer's standard output while it lives. It holds back the head of the response
/// to add the admission's headers, and passes the body on.
class Tap {
 public:
  Tap(const http::Admission& admission, ClientOutput& client)
      : admission_(admission), client_(client) {
    install({client_.context().label, MS_TRUE, &Tap::on_write, this});
  }
  Tap(const Tap&) = delete;
  Tap& operator=(const Tap&) = delete;
  ~Tap() { install(client_.context()); }

  Result finish(Served served) {
    if (in_head_) {
      saw_server_error_ = has_server_error();
      client_.send(head_);
    }
    const bool is_error = served != Served::ok || status_ >= 400;
    // A client that hangs up causes write errors, but gets no refund for them.
    const bool is_servers = saw_server_error_ || (!client_.has_hung_up() && has_server_error());
    return {status_, served == Served::no_map || (is_error && is_servers)};
  }

 private:
  /// Output that has no empty line within this many bytes is taken to have no headers.
  static constexpr std::size_t kMaxHeadSize = 16'384;

  static void install(msIOContext output) {
    msIOContext input = *msIO_getHandler(stdin);
    msIOContext errors = *msIO_getHandler(stderr);
    msIO_installHandlers(&input, &output, &errors);
  }

  static int on_write(void* tap, void* data, int size) noexcept try {
    Tap& self = *static_cast<Tap*>(tap);
    self.write({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    return self.client_.has_hung_up() ? 0 : size;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  void write(std::string_view text) {
    if (!in_head_) return client_.send(text);
    head_.append(text);
    const std::size_t end = std::min(head_.find("\n\r\n"), head_.find("\n\n"));
    if (end == head_.npos && head_.size() < kMaxHeadSize) return;
    in_head_ = false;
    // MapServer clears its errors once it has reported them.
    saw_server_error_ = has_server_error();
    if (end == head_.npos) return client_.send(head_);
    client_.send(amended(std::string_view(head_).substr(0, end)));
    client_.send(std::string_view(head_).substr(end + 1));
  }

  std::string amended(std::string_view head) {
    std::string lines;
    std::string caching;
    admission_.for_each_header([&](std::string_view name, std::string_view value) {
      if (name == "Cache-Control") {
        caching = value;
      } else {
        lines += fmt::format("{}: {}\r\n", name, value);
      }
    });
    for (const absl::string_view piece : absl::StrSplit(detail::to_absl(head), '\n')) {
      const std::string_view line = detail::trim(detail::from_absl(piece));
      std::string_view value = line;
      const std::string_view name = detail::take_until(value, ':');
      value = detail::trim(value);
      if (detail::equals_ignoring_case(name, "Status")) {
        std::from_chars(value.data(), value.data() + value.size(), status_);
      }
      if (detail::equals_ignoring_case(name, "Cache-Control")) {
        caching.append(caching.empty() ? "" : ", ").append(value);  // MapServer's is a max-age.
      } else {
        lines.append(line).append("\r\n");
      }
    }
    return caching.empty() ? lines : fmt::format("{}Cache-Control: {}\r\n", lines, caching);
  }

  const http::Admission& admission_;
  ClientOutput& client_;
  std::string head_;
  int status_ = 200;
  bool in_head_ = true;
  bool saw_server_error_ = false;
};

}  // namespace

void write_output(std::string_view text) { msIO_fwrite(text.data(), 1, text.size(), stdout); }

void respond(http::Admission& admission, absl::FunctionRef<Served()> render) {
  if (!admission.answered()) {
    ClientOutput client(*msIO_getHandler(stdout), !admission.decision().pool().empty());
    Tap tap(admission, client);
    admission.settle(tap.finish(render()));
    admission.release_slot();
    return client.flush();
  }
  std::string head = fmt::format("Status: {}\r\n", admission.status());
  admission.for_each_header([&](std::string_view name, std::string_view value) {
    head += fmt::format("{}: {}\r\n", name, value);
  });
  write_output(head.append("\r\n").append(admission.body()));
}

}  // namespace tilegate::mapserver
