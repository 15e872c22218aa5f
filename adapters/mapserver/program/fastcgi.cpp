#include "fastcgi.hpp"

#include <fcgiapp.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <string>

#include "log.hpp"
#include "tilegate/mapserver.hpp"

namespace tilegate::mapserv {
namespace {

thread_local char** request_variables = nullptr;

void stop_accepting(int /*signal*/) {
  const int error = errno;
  // With the socket gone, `accept` fails whether it has begun or not.
  const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (nothing >= 0) dup2(nothing, STDIN_FILENO);
  close(nothing >= 0 ? nothing : STDIN_FILENO);
  errno = error;
}

int read_stream(void* stream, void* data, int size) {
  return FCGX_GetStr(static_cast<char*>(data), size, static_cast<FCGX_Stream*>(stream));
}

int write_stream(void* stream, void* data, int size) {
  return FCGX_PutStr(static_cast<const char*>(data), size, static_cast<FCGX_Stream*>(stream));
}

void lend_streams(const FCGX_Request& request) {
  msIOContext input = {"fcgi", MS_FALSE, read_stream, request.in};
  msIOContext output = {"fcgi", MS_TRUE, write_stream, request.out};
  msIOContext errors = {"fcgi", MS_TRUE, write_stream, request.err};
  msIO_installHandlers(&input, &output, &errors);
}

}  // namespace

bool is_fastcgi() { return FCGX_IsCGI() == 0; }

void stop_accepting_at_signals() {
  struct sigaction action = {};
  action.sa_handler = stop_accepting;
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGUSR1, &action, nullptr);
}

void serve_fastcgi(absl::FunctionRef<void(const char* const*, int)> serve) {
  FCGX_Request request;
  FCGX_Init();
  FCGX_InitRequest(&request, STDIN_FILENO, 0);
  while (FCGX_Accept_r(&request) >= 0) {
    request_variables = request.envp;
    lend_streams(request);
    serve(request.envp, request.ipcFd);
    if (const std::string lines = take_logged(); !lines.empty()) {
      FCGX_PutS(lines.c_str(), request.err);
    }
    msIO_installHandlers(nullptr, nullptr, nullptr);
    request_variables = nullptr;
  }
}

}  // namespace tilegate::mapserv

// MapServer reads a request with `getenv`. The usual way to serve it, replacing `environ` for each
// request, would free memory under the threads that reload the policy and talk to Redis.
extern "C" char* getenv(const char* name) noexcept {
  char* const value = FCGX_GetParam(name, tilegate::mapserv::request_variables);
  return value != nullptr ? value : FCGX_GetParam(name, environ);
}
