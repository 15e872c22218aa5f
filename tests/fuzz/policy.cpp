#include <absl/strings/match.h>

#include "fuzz/sendable.hpp"
#include "fuzz/targets.hpp"
#include "policy/write.hpp"
#include "support/yaml_trees.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::fuzz {
namespace {

void serve_by(const std::shared_ptr<const Policy>& policy) {
  const auto store = std::make_shared<MemoryStore>(MemoryStoreOptions{64, 64});
  const http::Filter filter(std::make_shared<Gate>(policy, store));
  const std::vector<Consumer>& consumers = policy->definition().consumers;
  for (const char* target : {"/tiles/3/1/2.png", "/.well-known/tilegate",
                             "/wms?SERVICE=WMS&VERSION=1.1.1&REQUEST=GetMap&LAYERS=a&WIDTH=900"
                             "&HEIGHT=700&SRS=EPSG:4326&BBOX=5,45,15,55"}) {
    http::Request request = {"GET", target};
    request.peer = Address::v4(0xC000020A);
    if (!consumers.empty()) request.consumer = consumers.back().name;
    http::Admission admission = filter.admit(request);
    require_sendable(admission);
    admission.settle({500});
  }
}

}  // namespace

bool try_policy(std::string_view input) {
  if (absl::StrContains(std::string(input), "include")) return false;  // It would read any file.
#ifdef TILEGATE_WITH_LIBYAML
  require(test::YamlTrees(input).agree(), "libyaml reads what yaml-cpp does");
#endif
  Diagnostics diagnostics;
  const auto policy = parse_policy(input, {&diagnostics});
  require(policy.ok() || !policy.status().message().empty(), "an error has a message");
  if (!policy.ok()) return false;

  const auto copy = parse_policy(policy_file::write_policy((*policy)->definition()));
  require(copy.ok(), "the audit trail's copy of a policy loads");
  require((*copy)->version() == (*policy)->version(), "that copy has the same version");
  serve_by(*policy);
  return true;
}

}  // namespace tilegate::fuzz
