// A map server in C99, on libmicrohttpd. It listens on 127.0.0.1, and reloads on SIGHUP.
//
//   cc -std=c99 server.c $(pkg-config --cflags --libs tilegate libmicrohttpd) -o server
//   ./server policy.yaml memory: 8080

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <tilegate.h>

#define MAX_HEADERS 100
#define MAX_CONNECTIONS 512u

/// One request, while it arrives.
struct Exchange {
  tilegate_request request;
  tilegate_field headers[MAX_HEADERS];
  size_t body_room;
  char* body;
  char target[];
};

static tilegate_text text(const char* string) { return (tilegate_text){string, strlen(string)}; }

static struct MHD_Response* response_of(const char* body, size_t size) {
  char* copy = malloc(size + 1);
  if (!copy) return NULL;
  if (size > 0) memcpy(copy, body, size);
  struct MHD_Response* response =
      MHD_create_response_from_buffer(size, copy, MHD_RESPMEM_MUST_FREE);
  if (!response) free(copy);
  return response;
}

static struct MHD_Response* typed_response(const char* type, const char* body) {
  struct MHD_Response* response = response_of(body, strlen(body));
  if (response) MHD_add_response_header(response, "Content-Type", type);
  return response;
}

static enum MHD_Result reply(struct MHD_Connection* connection, int status,
                             struct MHD_Response* response) {
  if (!response) return MHD_NO;
  const enum MHD_Result queued = MHD_queue_response(connection, (unsigned)status, response);
  MHD_destroy_response(response);
  return queued;
}

/// Stands for your renderer.
static struct MHD_Response* render(void) {
  return typed_response("image/svg+xml",
                        "<svg xmlns='http://www.w3.org/2000/svg' width='256' height='256'>"
                        "<circle cx='128' cy='128' r='120' fill='teal'/></svg>");
}

// ---- The part that uses tilegate ----

static void log_access(tilegate_admission* admission, int status) {
  tilegate_facts facts = {.size = sizeof facts};
  if (!tilegate_admission_facts(admission, &facts)) return;
  printf("%d %s consumer=%s cost=%" PRId64 " waited=%" PRId64 "ms\n", status, facts.outcome,
         facts.consumer, facts.cost, (facts.bucket_wait_us + facts.pool_wait_us) / 1000);
}

static bool client_disconnected(void* connection) {
  const int client =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
  char next;
  const ssize_t count = recv(client, &next, 1, MSG_PEEK | MSG_DONTWAIT);
  return count == 0 || (count < 0 && errno == ECONNRESET);
}

static enum MHD_Result admit_and_render(tilegate_filter* filter, const tilegate_request* request,
                                        struct MHD_Connection* connection) {
  const tilegate_wait_options waiting = {.size = sizeof waiting,
                                         .workers = MAX_CONNECTIONS,
                                         .client_disconnected = client_disconnected,
                                         .client_context = connection};
  tilegate_admission* admission = tilegate_admit_or_wait(filter, request, &waiting);
  tilegate_result result = {.size = sizeof result, .status = tilegate_admission_status(admission)};
  struct MHD_Response* response;
  if (tilegate_admission_answered(admission)) {
    const tilegate_text body = tilegate_admission_body(admission);
    response = response_of(body.data, body.size);
  } else {
    response = render();
    if (!response) result.flags = TILEGATE_RESULT_FAILED;
  }

  // Settling comes first, so that the headers and the log show what was charged in the end.
  tilegate_admission_settle(admission, &result);
  tilegate_admission_finish(admission);  // The next request may have the slot.
  size_t count;
  const tilegate_field* headers = tilegate_admission_headers(admission, &count);
  for (size_t i = 0; response && i < count; ++i) {
    MHD_add_response_header(response, headers[i].name.data, headers[i].value.data);
  }
  log_access(admission, result.status);
  tilegate_admission_free(admission);
  return reply(connection, result.status, response);
}

static enum MHD_Result send_metrics(tilegate_filter* filter, struct MHD_Connection* connection) {
  char* error;
  char* metrics = tilegate_metrics(filter, &error);
  const enum MHD_Result sent =
      metrics ? reply(connection, 200, typed_response(TILEGATE_METRICS_CONTENT_TYPE, metrics))
              : reply(connection, 501, typed_response("text/plain", error));
  tilegate_string_free(metrics);
  tilegate_string_free(error);
  return sent;
}

static void print_line(void* stream, int level, const char* line) {
  (void)level;
  fprintf(stream, "%s\n", line);
}

static tilegate_filter* open_filter(const char* policy, const char* store, const char* audit) {
  const tilegate_options options = {.size = sizeof options,
                                    .policy_path = policy,
                                    .store_url = store,
                                    .audit_folder = audit,
                                    .on_log = print_line,
                                    .log_context = stderr,
                                    .flags = TILEGATE_OPEN_METRICS};
  char* error;
  tilegate_filter* filter = tilegate_open(&options, &error);
  // A store that is down does not stop the server: the policy says what requests get meanwhile.
  if (!filter || !tilegate_check_store(filter, &error)) fprintf(stderr, "%s\n", error);
  tilegate_string_free(error);
  return filter;
}

// ---- Receiving requests ----

/// Only here does libmicrohttpd show the target as it was sent, which tilegate needs.
static void* begin_exchange(void* unused, const char* target, struct MHD_Connection* connection) {
  (void)unused;
  const size_t size = strlen(target);
  struct Exchange* exchange = calloc(1, sizeof *exchange + size + 1);
  if (!exchange) return NULL;
  memcpy(exchange->target, target, size + 1);
  exchange->request = (tilegate_request){
      .size = sizeof exchange->request,
      .target = {exchange->target, size},
      .headers = exchange->headers,
      .peer = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr};
  return exchange;
}

static void end_exchange(void* unused, struct MHD_Connection* connection, void** state,
                         enum MHD_RequestTerminationCode cause) {
  (void)unused, (void)connection, (void)cause;
  struct Exchange* exchange = *state;
  if (exchange) free(exchange->body);
  free(exchange);
}

static enum MHD_Result keep_header(void* state, enum MHD_ValueKind kind, const char* name,
                                   const char* value) {
  (void)kind;
  struct Exchange* exchange = state;
  if (exchange->request.header_count == MAX_HEADERS) return MHD_NO;
  exchange->headers[exchange->request.header_count++] = (tilegate_field){text(name), text(value)};
  return MHD_YES;
}

static enum MHD_Result receive_head(tilegate_filter* filter, struct Exchange* exchange,
                                    struct MHD_Connection* connection, const char* method) {
  exchange->request.method = text(method);
  if (MHD_get_connection_values(connection, MHD_HEADER_KIND, keep_header, exchange) > MAX_HEADERS) {
    return reply(connection, 431, typed_response("text/plain", "Send at most 100 headers.\n"));
  }
  exchange->body_room = tilegate_needs_body(filter, &exchange->request);
  if (exchange->body_room == 0) return MHD_YES;
  exchange->request.body.data = exchange->body = malloc(exchange->body_room);
  return exchange->body ? MHD_YES : MHD_NO;
}

/// Keeps as much as tilegate asked for.
static void receive_body(struct Exchange* exchange, const char* part, size_t size) {
  const size_t room = exchange->body_room - exchange->request.body.size;
  const size_t kept = size < room ? size : room;
  if (kept > 0) memcpy(exchange->body + exchange->request.body.size, part, kept);
  exchange->request.body.size += kept;
}

/// Called for a request's head, for each part of its body, and at its end.
static enum MHD_Result receive(void* filter, struct MHD_Connection* connection, const char* path,
                               const char* method, const char* version, const char* part,
                               size_t* part_size, void** state) {
  (void)version;
  struct Exchange* exchange = *state;
  if (!exchange) return MHD_NO;
  if (!exchange->request.method.data) return receive_head(filter, exchange, connection, method);
  if (*part_size > 0) {
    receive_body(exchange, part, *part_size);
    *part_size = 0;
    return MHD_YES;
  }
  if (strcmp(path, "/metrics") == 0) return send_metrics(filter, connection);
  return admit_and_render(filter, &exchange->request, connection);
}

/// A connection has a thread of its own, so `tilegate_admit_or_wait` may block.
static struct MHD_Daemon* listen_on(uint16_t port, tilegate_filter* filter) {
  struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return MHD_start_daemon(
      MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ERROR_LOG, port, NULL,
      NULL, receive, filter, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_CONNECTION_TIMEOUT, 30u,
      MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_URI_LOG_CALLBACK, begin_exchange,
      NULL, MHD_OPTION_NOTIFY_COMPLETED, end_exchange, NULL, MHD_OPTION_END);
}

int main(int argc, char** argv) {
  char* end = NULL;
  const long port = argc == 4 || argc == 5 ? strtol(argv[3], &end, 10) : -1;
  if (port < 0 || port > UINT16_MAX || end == argv[3] || *end != '\0') {
    fprintf(stderr, "Usage: %s POLICY STORE_URL PORT [AUDIT_FOLDER]\n", argv[0]);
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);

  tilegate_filter* filter = open_filter(argv[1], argv[2], argv[4]);
  struct MHD_Daemon* server = filter ? listen_on((uint16_t)port, filter) : NULL;
  if (server) {
    printf("Listening on http://127.0.0.1:%d\n",
           MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
    int received;
    while (sigwait(&signals, &received) == 0 && received == SIGHUP) tilegate_reload(filter, NULL);
    MHD_stop_daemon(server);
  }
  tilegate_close(filter);
  return server ? 0 : 1;
}
