#ifndef TILEGATE_H
#define TILEGATE_H

// tilegate's HTTP filter for C99 and later. Build with `pkg-config --cflags --libs tilegate`.
//
//   tilegate_admission* admission = tilegate_admit_or_wait(filter, &request, NULL);
//   ...if it is not answered, render, and call tilegate_admission_settle and _finish...
//   ...send the response with tilegate_admission_headers...
//   tilegate_admission_free(admission);
//
// Structs that begin with `size` may grow. Set it to the struct's `sizeof`, and zero all that you
// do not set, as an initializer does: zero is always the default. A library that is older than this
// header refuses members and flags that it does not know, unless they are zero.
//
// A pointer must not be null unless its comment allows it. A call that takes `error` sets it to
// null, or on failure to a message for `tilegate_string_free`; `error` itself may be null.
// Callbacks must return: no `longjmp`, exception or thread cancellation may pass through a call.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C.

struct sockaddr;

/// A policy and a store. Every call on it but `tilegate_close` is thread-safe.
typedef struct tilegate_filter tilegate_filter;

/// What the host is to do with one request. It keeps no pointer into the request, and may outlive
/// its filter. For one thread at a time; no `tilegate_admission_` call waits for the network.
typedef struct tilegate_admission tilegate_admission;

/// Bytes that need not end in a NUL. `data` may be null if `size` is 0. Never grows.
typedef struct tilegate_text {
  const char* data;
  size_t size;
} tilegate_text;

/// A header or a parameter. Never grows.
typedef struct tilegate_field {
  tilegate_text name;
  tilegate_text value;
} tilegate_field;

/// The library's release, such as `0.1.0`. The string is static.
const char* tilegate_version(void);

/// Frees an error message or the text of the metrics. Takes null.
void tilegate_string_free(char* string);

// ---- Opening and operating ----

/// Counts for `tilegate_metrics`. A `metrics_file` implies it.
#define TILEGATE_OPEN_METRICS 0x1u
/// Reloads about a second after the policy file, or one that it includes, has changed.
#define TILEGATE_OPEN_WATCH_POLICY 0x2u
/// If the policy is bad at the start, uses the last good one from `audit_folder`. For CGI.
#define TILEGATE_OPEN_FALL_BACK_TO_LAST_POLICY 0x4u
/// Starts no thread to watch, count or audit: the host calls `tilegate_upkeep`.
#define TILEGATE_OPEN_NO_THREADS 0x8u
/// Leaves CORS preflights to the host where the policy has no `cors`. They are free and need no
/// key, so pass on neither the query nor the body of one, and send no body in reply.
#define TILEGATE_OPEN_FORWARD_PREFLIGHTS 0x10u
/// Several processes serve requests. A policy with pools is then refused unless the store names a
/// file through which they can share those, and a store that they cannot share draws a warning.
#define TILEGATE_OPEN_SEVERAL_PROCESSES 0x20u

#define TILEGATE_LOG_ERROR 1    ///< A reload or the store has failed, or units are lost.
#define TILEGATE_LOG_WARNING 2  ///< The policy is valid, but may not do what was meant.
#define TILEGATE_LOG_INFO 3     ///< A reload succeeded, or the store has recovered.

/// Gets one line, without a line end, that lasts for this call. It may run on any thread until
/// `tilegate_close` returns, and must not close the filter.
typedef void tilegate_log_callback(void* context, int level, const char* line);

/// The strings are copied. Each but `policy_path` may be null.
typedef struct tilegate_options {
  size_t size;
  const char* policy_path;
  const char* store_url;     ///< By default `memory:`.
  const char* metrics_file;  ///< In which all processes that name it count together.
  const char* audit_folder;  ///< Keeps an audit trail there.
  tilegate_log_callback* on_log;
  void* log_context;
  size_t max_target_size;    ///< Bytes; by default 65,536. A longer target is refused with 414.
  size_t max_body_size;      ///< Bytes; by default 1 MiB. A longer body, if needed, gets 413.
  size_t metrics_capacity;   ///< Pairs of tenant and domain with their own series; by default 4096.
  size_t audit_max_waiting;  ///< Records that may wait for the disk; by default 2048.
  uint64_t flags;            ///< `TILEGATE_OPEN_*`
} tilegate_options;

/// Loads a policy and opens a store. Blocks on the disk, but starts no thread and does not connect,
/// so the host may fork afterwards. Returns null on failure, with a line for each error.
tilegate_filter* tilegate_open(const tilegate_options* options, char** error);

/// Refuses the requests that still wait, sends the store what has yet to be billed, which takes a
/// few seconds at most, writes the rest of the audit trail, and frees the filter. No other call on
/// it may be running, but callbacks may be outstanding: each is still called. Takes null.
void tilegate_close(tilegate_filter* filter);

/// Whether the store can be reached and used. To requests, a wrong password looks like an outage;
/// this names the cause. Blocks on the store.
bool tilegate_check_store(tilegate_filter* filter, char** error);

/// Reads the policy file again and puts it in force, keeping all counters. Blocks on the disk, but
/// blocks no request. A failure changes nothing. Not for a signal handler.
bool tilegate_reload(tilegate_filter* filter, char** error);

/// With `TILEGATE_OPEN_NO_THREADS`, call it one to ten times a second; it blocks on the disk. Else
/// it never blocks, and a worker calls it once, to watch the policy before its first request.
void tilegate_upkeep(tilegate_filter* filter);

#define TILEGATE_METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/// The answer to a Prometheus scrape, for `tilegate_string_free`. Blocks on the store. Returns null
/// if the filter was opened, or the library built, without metrics.
char* tilegate_metrics(tilegate_filter* filter, char** error);

// ---- Admitting ----

/// An HTTP request as the host received it. What it points to need only last for the call.
typedef struct tilegate_request {
  size_t size;
  tilegate_text method;           ///< By default `GET`.
  tilegate_text target;           ///< Path and query as they were sent, still escaped.
  const tilegate_field* headers;  ///< In the order received, with repeats.
  size_t header_count;
  tilegate_text body;  ///< Read only where `tilegate_needs_body` says so.

  /// The other end of the connection, never what a header claims. Null if there is none.
  const struct sockaddr* peer;
  tilegate_text peer_text;  ///< Read if `peer` is null: an IP address with no port or brackets.

  // What the host has resolved by itself. Each is trusted, and empty if there is none.

  tilegate_text consumer;  ///< A consumer's `name` or `username`; beats any API key.
  tilegate_text tier;      ///< For a `consumer` that the policy does not list.
  tilegate_text session;   ///< Counts an anonymous caller in place of its address.
  tilegate_text domain;    ///< Charged in place of the channel's domain.

  /// If not null, the decoded parameters that the host will act on, in order. They replace those of
  /// the query and of a form body.
  const tilegate_field* parameters;
  size_t parameter_count;
} tilegate_request;

/// Ask once the headers are in. Returns 0 if the body does not bear on the price. Else pass the
/// body to `tilegate_admit`, cut to this many bytes: one more than is accepted. Never blocks.
size_t tilegate_needs_body(tilegate_filter* filter, const tilegate_request* request);

/// Routes, identifies, prices and charges. Blocks on a remote store, until its deadline at most.
/// It never waits for a bucket or takes a slot; `tilegate_admit_or_wait` does.
///
/// Never returns null. If `request` is not filled in as described, or memory runs out, nothing is
/// charged and the admission is answered with 500 or 503, and the outcome `internal_error`.
tilegate_admission* tilegate_admit(tilegate_filter* filter, const tilegate_request* request);

/// Owns the admission. It must not block or close the filter.
typedef void tilegate_admit_callback(void* context, tilegate_admission* admission);

/// `tilegate_admit` without blocking. `done` is called exactly once: before this returns, or later
/// on the store's thread.
void tilegate_admit_async(tilegate_filter* filter, const tilegate_request* request,
                          tilegate_admit_callback* done, void* context);

// ---- Waiting ----

/// Waits for the buckets alone. A host with a cache looks there next, and calls
/// `tilegate_wait_for_slot` on a miss.
#define TILEGATE_WAIT_DEFER_SLOT 0x1u
/// Takes a slot if one is free, and refuses a request that would have to wait.
#define TILEGATE_WAIT_NONE 0x2u

/// Returns true to cancel the wait.
typedef bool tilegate_disconnected_callback(void* context);

/// What the host adds to the policy's rules for one request. It need only last for the call.
typedef struct tilegate_wait_options {
  size_t size;
  /// For a host in which a waiting request occupies a thread or a process: how many of those it
  /// has. One caller may then occupy about three quarters of what the others leave, and is refused
  /// beyond that. 0 for an event loop.
  size_t workers;
  /// May be null. The blocking calls ask it ten times a second, on the thread that waits.
  tilegate_disconnected_callback* client_disconnected;
  void* client_context;
  /// The longest wait for bucket and slot together. It only shortens the policy's limits, and 0
  /// leaves them as they are.
  uint64_t max_wait_us;
  uint64_t flags;  ///< `TILEGATE_WAIT_*`
} tilegate_wait_options;

/// Refers to a wait. It may outlive the wait and the filter.
typedef struct tilegate_wait tilegate_wait;

/// `tilegate_admit`, but a request waits for its buckets and for a slot as the policy says. Blocks
/// for that long. An admission that the host is to serve holds its slot until it is finished or
/// freed. `options` may be null; wrong ones are answered as a wrong request is.
tilegate_admission* tilegate_admit_or_wait(tilegate_filter* filter, const tilegate_request* request,
                                           const tilegate_wait_options* options);

/// The same without blocking. `done` is called exactly once: before this returns, on the store's or
/// the queue's thread, or by `tilegate_wait_cancel`. Pass the result to `tilegate_wait_free`. It is
/// null only if `done` has been called.
tilegate_wait* tilegate_admit_or_wait_async(tilegate_filter* filter,
                                            const tilegate_request* request,
                                            const tilegate_wait_options* options,
                                            tilegate_admit_callback* done, void* context);

/// True if the request has a pool and holds no slot of it, because of `TILEGATE_WAIT_DEFER_SLOT` or
/// `tilegate_admission_release_slot`. Pass it to `tilegate_wait_for_slot` before rendering.
bool tilegate_admission_needs_slot(const tilegate_admission* admission);

/// Gets a slot for an admission that needs one, and hands any other back at once. One that gets
/// none comes back answered and is not billed. Blocks as `tilegate_admit_or_wait` does, and
/// treats `options` and a lack of memory in the same way.
///
/// It takes `admission` over, with its headers and facts: use the result in its place.
tilegate_admission* tilegate_wait_for_slot(tilegate_admission* admission,
                                           const tilegate_wait_options* options);

/// The same without blocking, in the way of `tilegate_admit_or_wait_async`.
tilegate_wait* tilegate_wait_for_slot_async(tilegate_admission* admission,
                                            const tilegate_wait_options* options,
                                            tilegate_admit_callback* done, void* context);

/// Ends the wait with the outcome `cancelled`, and gives back its charge. Its callback runs before
/// this returns, unless a remote store has yet to answer. If the wait has just ended, the callback
/// gets its admission as usual. Thread-safe, and never blocks. Takes null.
void tilegate_wait_cancel(tilegate_wait* wait);

/// It does not cancel, and may be called before the wait ends or by its callback, but not while
/// `tilegate_wait_cancel` runs on another thread. Takes null.
void tilegate_wait_free(tilegate_wait* wait);

// ---- Responding ----

/// True if the filter has answered, with a refusal, the published prices or a CORS preflight: send
/// its status, headers and body, and render nothing. False if the host is to serve the request,
/// adding the headers to its own response.
bool tilegate_admission_answered(const tilegate_admission* admission);

/// The answer's HTTP status; 200 if the host is to serve.
int tilegate_admission_status(const tilegate_admission* admission);

/// The request's target or path, escaped or not, as the backend is to see it: without the policy's
/// `identity.path_prefix`, if the request came below that. It points into `target`.
tilegate_text tilegate_admission_without_key_prefix(const tilegate_admission* admission,
                                                    tilegate_text target);

/// The answer's body, which lasts as long as the admission; empty if the host is to serve.
tilegate_text tilegate_admission_body(const tilegate_admission* admission);

/// Returns `*count` headers, an answer's `Content-Type` among them; none if memory runs out. A NUL
/// follows each name and value. They last until the admission is settled or freed.
const tilegate_field* tilegate_admission_headers(tilegate_admission* admission, size_t* count);

/// The server failed, whatever the status. A client's hang-up is not that.
#define TILEGATE_RESULT_FAILED 0x1u
/// With a failure: no work began, so the bucket is refunded as well as the quotas.
#define TILEGATE_RESULT_NO_WORK 0x2u
/// Lowers the price to the policy's `cache_hit`.
#define TILEGATE_RESULT_CACHE_HIT 0x4u
/// Lowers the price to `real_cost`.
#define TILEGATE_RESULT_REAL_COST 0x8u

/// How a request ended.
typedef struct tilegate_result {
  size_t size;
  int32_t status;     ///< The response's; 500 and above is the server's failure.
  uint32_t flags;     ///< `TILEGATE_RESULT_*`
  int64_t real_cost;  ///< Cost units; read only with its flag.
} tilegate_result;

/// Lowers the charge to what the work came to; headers and facts then show what remains. Only the
/// first call counts, and only while the filter is open; without one the request stays charged.
/// Returns false, and does not count, if `result` is not filled in as described.
bool tilegate_admission_settle(tilegate_admission* admission, const tilegate_result* result);

/// The store that holds the real balances could not be asked.
#define TILEGATE_FACTS_DEGRADED 0x1u
/// It is a CORS preflight, which is answered unless `TILEGATE_OPEN_FORWARD_PREFLIGHTS` is set.
#define TILEGATE_FACTS_PREFLIGHT 0x2u

/// For an access log. A string is empty, never null, where it does not apply, and lasts as long as
/// the admission. None holds an API key, but names may hold any character: escape them.
typedef struct tilegate_facts {
  size_t size;
  const char* outcome;      ///< `allowed`, `rate_limited` and so on. More may come.
  const char* unenforced;   ///< The refusal that `enforce_percent` spared this request.
  const char* reason;       ///< Why it was refused, for people.
  const char* consumer;     ///< The consumer's name.
  const char* consumer_id;  ///< What its bill goes by: its `id`, or else its name.
  const char* tier;
  const char* rule;  ///< The caller's rule and time range, such as `default/all-day`.
  const char* domain;
  const char* channel;
  const char* kind;  ///< `tile`, `map`, `features` and so on. More may come.
  const char* policy_version;
  int64_t cost;         ///< The price to quotas and the bill, in cost units. A refusal pays none.
  int64_t bucket_cost;  ///< The price to the bucket.
  int64_t retry_after;  ///< Seconds; 0 where no wait helps.
  uint64_t flags;       ///< `TILEGATE_FACTS_*`. More may come.

  int64_t bucket_wait_us;      ///< Microseconds for which it has waited for its buckets.
  int64_t pool_wait_us;        ///< Microseconds for which it has waited for a slot.
  int64_t unenforced_wait_us;  ///< Microseconds of waiting that `enforce_percent` spared it.
  const char* pool;            ///< The name of its channel's or domain's pool.
  const char* key;             ///< The name of the API key, if it is one of the consumer's `keys`.
} tilegate_facts;

/// Fills in `facts`, whose `size` the caller sets, and zeroes the members that this library does
/// not know. Returns false, and writes nothing, if `size` is wrong or memory runs out.
bool tilegate_admission_facts(tilegate_admission* admission, tilegate_facts* facts);

/// Gives back the request's slot, if it holds one, and leaves the admission open. It is for a host
/// that settles long after its renderer has finished. Waits only for the pool's lock.
void tilegate_admission_release_slot(tilegate_admission* admission);

/// Says that the host has ended its work on the request, which frees its slot. Headers and facts
/// can still be read, but settling does nothing afterwards. Waits only for the pool's lock.
void tilegate_admission_finish(tilegate_admission* admission);

/// It finishes the admission, but does not settle. Takes null.
void tilegate_admission_free(tilegate_admission* admission);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif  // TILEGATE_H
