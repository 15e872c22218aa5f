// Uses every function, struct member and constant of tilegate.h, and checks each result.

#define _POSIX_C_SOURCE 200809L

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilegate.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define TEXT(literal) {literal, sizeof(literal) - 1}

static int failures = 0;

static void check(bool holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s does not hold\n", line, condition);
  ++failures;
}

static bool same(const char* a, const char* b) { return a != NULL && strcmp(a, b) == 0; }

// A tile costs 64 at zoom 3, and its bucket 1. The API key of `acme` is `test`.
static const char kPolicy[] =
    "quota_tier: [{name: Gold, rate: 1/day, burst: 50, limit: 100, limit_unit: year}]\n"
    "security:\n"
    "  - name: acme\n"
    "    id: id-1\n"
    "    quota_tier: Gold\n"
    "    api_key_sha256: [9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08]\n"
    "  - {name: unlimited}\n"
    "anonymous: {quota_tier: Gold}\n"
    "cost: {cache_hit: 2, bucket_weights: flat, max_features: 1000}\n"
    "domains:\n"
    "  - name: maps\n"
    "    channels:\n"
    "      - {name: tiles, url_path: '/tiles/{z}/{x}/{y}.png'}\n"
    "      - {name: ows, url_path: /ows, protocol: ows}\n"
    "  - {name: trial, enforce_percent: 0}\n";

static void write_policy(const char* text) {
  FILE* file = fopen("policy.yaml", "w");
  CHECK(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void note_level(void* context, int level, const char* line) {
  CHECK(strlen(line) > 0);
  *(unsigned*)context |= 1U << level;
}

static void keep_admission(void* context, tilegate_admission* admission) {
  *(tilegate_admission**)context = admission;
}

static const char* header(tilegate_admission* admission, const char* name) {
  size_t count = 0;
  const tilegate_field* fields = tilegate_admission_headers(admission, &count);
  for (size_t i = 0; i < count; ++i) {
    if (fields[i].name.size == strlen(name) && same(fields[i].name.data, name)) {
      return fields[i].value.data;
    }
  }
  return NULL;
}

static tilegate_facts facts_of(tilegate_admission* admission) {
  struct {
    tilegate_facts facts;
    uint64_t beyond;
  } guarded = {{sizeof(tilegate_facts)}, 7};
  CHECK(tilegate_admission_facts(admission, &guarded.facts) && guarded.beyond == 7);
  return guarded.facts;
}

static tilegate_request tile_request(void) {
  return (tilegate_request){.size = sizeof(tilegate_request), .target = TEXT("/tiles/3/1/2.png")};
}

static int status_of(tilegate_filter* filter, const tilegate_request* request) {
  tilegate_admission* admission = tilegate_admit(filter, request);
  const int status = tilegate_admission_status(admission);
  tilegate_admission_free(admission);
  return status;
}

static void admit_and_refuse(tilegate_filter* filter) {
  const tilegate_field key = {TEXT("X-Api-Key"), TEXT("test")};
  tilegate_request request = tile_request();
  request.headers = &key;
  request.header_count = 1;
  tilegate_admission* served = tilegate_admit(filter, &request);
  CHECK(!tilegate_admission_answered(served) && tilegate_admission_status(served) == 200);
  CHECK(tilegate_admission_body(served).size == 0 && same(header(served, "X-Quota-Used"), "64"));
  tilegate_facts facts = facts_of(served);
  CHECK(same(facts.outcome, "allowed") && same(facts.unenforced, "") && same(facts.reason, ""));
  CHECK(same(facts.consumer, "acme") && same(facts.consumer_id, "id-1") &&
        same(facts.tier, "Gold"));
  CHECK(same(facts.rule, "default/all-day") && same(facts.domain, "maps"));
  CHECK(same(facts.channel, "tiles") && same(facts.kind, "tile") && *facts.policy_version != 0);
  CHECK(facts.cost == 64 && facts.bucket_cost == 1 && facts.retry_after == 0);
  CHECK((facts.flags & TILEGATE_FACTS_DEGRADED) == 0);
  tilegate_admission_free(served);

  tilegate_admission* refused = NULL;
  tilegate_admit_callback* const done = keep_admission;
  tilegate_admit_async(filter, &request, done, &refused);
  CHECK(tilegate_admission_answered(refused) && tilegate_admission_status(refused) == 429);
  CHECK(tilegate_admission_body(refused).size > 0 && *tilegate_admission_body(refused).data == '{');
  facts = facts_of(refused);
  CHECK(same(facts.outcome, "quota_exhausted") && *facts.reason != 0 && facts.retry_after > 0);
  tilegate_admission_free(refused);
}

static void settle(tilegate_filter* filter, tilegate_result result, int bucket_cost, int cost) {
  tilegate_request request = tile_request();
  request.consumer = (tilegate_text)TEXT("guest");
  request.tier = (tilegate_text)TEXT("Gold");
  tilegate_admission* admission = tilegate_admit(filter, &request);
  CHECK(tilegate_admission_settle(admission, &result));
  CHECK(facts_of(admission).bucket_cost == bucket_cost && facts_of(admission).cost == cost);
  tilegate_admission_free(admission);
}

static void settle_each_way(tilegate_filter* filter) {
  const size_t size = sizeof(tilegate_result);
  settle(filter, (tilegate_result){.size = size, .status = 503}, 1, 0);
  settle(filter, (tilegate_result){.size = size, .flags = TILEGATE_RESULT_FAILED}, 1, 0);
  settle(filter, (tilegate_result){size, 500, TILEGATE_RESULT_NO_WORK}, 0, 0);
  settle(filter, (tilegate_result){size, 200, TILEGATE_RESULT_CACHE_HIT}, 1, 2);
  settle(filter, (tilegate_result){size, 200, TILEGATE_RESULT_REAL_COST, .real_cost = 9}, 1, 9);
}

static void tell_anonymous_callers_apart(tilegate_filter* filter) {
  const struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(0xC0000201)}};
  tilegate_request request = tile_request();
  request.peer = (const struct sockaddr*)&address;
  CHECK(status_of(filter, &request) == 200);
  request.peer = NULL;
  request.peer_text = (tilegate_text)TEXT("192.0.2.1");
  CHECK(status_of(filter, &request) == 429);
  request.session = (tilegate_text)TEXT("session");
  CHECK(status_of(filter, &request) == 200);
}

static void read_bodies_and_parameters(tilegate_filter* filter) {
  tilegate_request post = tile_request();
  CHECK(tilegate_needs_body(filter, &post) == 0);
  post.method = (tilegate_text)TEXT("POST");
  post.target = (tilegate_text)TEXT("/ows");
  CHECK(tilegate_needs_body(filter, &post) == 21);
  post.body = (tilegate_text)TEXT("SERVICE=WMS&REQUEST=GetCapabilities");
  CHECK(status_of(filter, &post) == 413);
  post.target = (tilegate_text)TEXT("/ows?a=target-that-is-longer-than-forty-bytes");
  post.body.size = 0;
  CHECK(status_of(filter, &post) == 414);

  const tilegate_field parsed[] = {{TEXT("SERVICE"), TEXT("WMS")},
                                   {TEXT("REQUEST"), TEXT("Other")}};
  const tilegate_request whole = {
      sizeof whole,  TEXT("GET"),  TEXT("/ows"), NULL,          0,    TEXT(""), NULL, TEXT("::1"),
      TEXT("guest"), TEXT("Gold"), TEXT(""),     TEXT("trial"), NULL, 0};
  tilegate_request request = whole;
  request.parameters = parsed;
  request.parameter_count = 2;
  CHECK(same(request.domain.data, "trial") && status_of(filter, &request) == 200);
  request.target = tile_request().target;
  request.parameter_count = 0;
  CHECK(status_of(filter, &request) == 200 && status_of(filter, &request) == 200);
  tilegate_admission* spared = tilegate_admit(filter, &request);
  CHECK(same(facts_of(spared).unenforced, "quota_exhausted") &&
        same(facts_of(spared).domain, "trial"));
  tilegate_admission_free(spared);
}

static void operate(tilegate_filter* filter, const unsigned* levels) {
  char* error = NULL;
  CHECK(tilegate_check_store(filter, &error) && error == NULL);
  tilegate_upkeep(filter);
  CHECK(access("audit/tenants/id-1", F_OK) == 0 && access("metrics", F_OK) == 0);
  char* text = tilegate_metrics(filter, &error);
  CHECK(text != NULL && strstr(text, "tilegate_decisions_total") != NULL);
  CHECK(same(TILEGATE_METRICS_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8"));
  tilegate_string_free(text);

  CHECK(tilegate_reload(filter, NULL));
  CHECK(*levels == (1U << TILEGATE_LOG_INFO | 1U << TILEGATE_LOG_WARNING));
  write_policy("timezone: Nowhere/Land\n");
  CHECK(!tilegate_reload(filter, &error) && strstr(error, "Nowhere/Land") != NULL);
  CHECK((*levels & 1U << TILEGATE_LOG_ERROR) != 0);
  tilegate_string_free(error);
}

static void open_on_a_bad_policy(void) {
  tilegate_options options = {.size = sizeof options, .policy_path = "policy.yaml"};
  char* error = NULL;
  CHECK(tilegate_open(&options, &error) == NULL && error != NULL);
  tilegate_string_free(error);

  options.audit_folder = "audit";
  options.store_url = "redis+unix:absent.sock";
  options.flags =
      TILEGATE_OPEN_FALL_BACK_TO_LAST_POLICY | TILEGATE_OPEN_WATCH_POLICY | TILEGATE_OPEN_METRICS;
  tilegate_filter* filter = tilegate_open(&options, NULL);
  const tilegate_request request = tile_request();
  tilegate_admission* admission = tilegate_admit(filter, &request);
  CHECK(!tilegate_admission_answered(admission) && !tilegate_check_store(filter, NULL));
  CHECK((facts_of(admission).flags & TILEGATE_FACTS_DEGRADED) != 0);
  tilegate_close(filter);
  tilegate_admission_free(admission);
}

// Its argument is an empty folder to work in.
int main(int argc, char** argv) {
  if (argc != 2 || chdir(argv[1]) != 0) return 2;
  CHECK(strchr(tilegate_version(), '.') != NULL);
  write_policy(kPolicy);

  unsigned levels = 0;
  tilegate_log_callback* const on_log = note_level;
  const tilegate_options options = {sizeof options,
                                    "policy.yaml",
                                    "memory:",
                                    "metrics",
                                    "audit",
                                    on_log,
                                    &levels,
                                    40,
                                    20,
                                    16,
                                    8,
                                    TILEGATE_OPEN_NO_THREADS};
  CHECK(same(options.metrics_file, "metrics") && options.on_log == on_log);
  CHECK(options.log_context == &levels && options.max_target_size == 40);
  CHECK(options.max_body_size == 20 && options.metrics_capacity == 16);
  CHECK(options.audit_max_waiting == 8);
  char* error = NULL;
  tilegate_filter* filter = tilegate_open(&options, &error);
  if (filter == NULL) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  admit_and_refuse(filter);
  settle_each_way(filter);
  tell_anonymous_callers_apart(filter);
  read_bodies_and_parameters(filter);
  operate(filter, &levels);
  tilegate_close(filter);
  open_on_a_bad_policy();

  tilegate_close(NULL);
  tilegate_admission_free(NULL);
  tilegate_string_free(NULL);
  return failures == 0 ? 0 : 1;
}
