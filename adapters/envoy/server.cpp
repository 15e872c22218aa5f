#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <stdexcept>
#include <string>

#include "listeners.hpp"
#include "rate_limit.grpc.pb.h"
#include "translation.hpp"

namespace tilegate::rls {
namespace {

using envoy::service::ratelimit::v3::RateLimitService;

// Four times what Envoy takes of a request's headers by default, so no client can exceed it.
constexpr int kMaxMessageSize = 256 * 1024;
constexpr int kMaxCallsPerConnection = 1024;
// A health watcher never hangs up by itself.
constexpr std::chrono::seconds kShutdownGrace = kShutdownGraceForWaits + std::chrono::seconds(1);
// What a call's deadline must leave after a wait, for the verdict to reach Envoy.
constexpr std::chrono::milliseconds kDeadlineMargin{100};

/// A call that is being decided. It deletes itself once gRPC is done with it.
class Call final : public grpc::ServerUnaryReactor {
 public:
  explicit Call(const grpc::CallbackServerContext& context)
      : wait_ends_by_(context.deadline() - kDeadlineMargin) {}

  /// gRPC keeps the verdict until `Finish`, even if Envoy has stopped waiting.
  void decide(const http::Filter& filter, const http::Request& request, int descriptor_count,
              Verdict& verdict) {
    WaitOptions options;
    options.max_wait = std::clamp<Micros>(time_to_wait(), 0, kLongestWait);
    options.defer_slot = true;  // For good, since nothing would free it.
    wait_ = filter.admit_or_wait(request, options,
                                 [this, descriptor_count, &verdict](http::Admission admission) {
                                   admission.finish();
                                   write_verdict(admission, descriptor_count, verdict);
                                   Finish(grpc::Status::OK);
                                 });
  }

 private:
  Micros time_to_wait() const {
    const auto left = wait_ends_by_ - std::chrono::system_clock::now();
    return std::chrono::duration_cast<std::chrono::microseconds>(left).count();
  }

  /// An early cancellation means that Envoy's client has left. A late one is Envoy's timeout, after
  /// which it may serve the request, so that stays charged.
  void OnCancel() override {
    if (time_to_wait() > 0) wait_.cancel();
  }

  void OnDone() override { delete this; }

  std::chrono::system_clock::time_point wait_ends_by_;
  WaitHandle wait_;  // gRPC calls neither function above until `decide` has returned.
};

class Service final : public RateLimitService::CallbackService {
 public:
  explicit Service(const http::Filter& filter) : filter_(filter) {}

  grpc::ServerUnaryReactor* ShouldRateLimit(grpc::CallbackServerContext* context,
                                            const Question* question, Verdict* verdict) override {
    auto* const call = new Call(*context);
    const auto policy = filter_.gate().policy();
    const DescribedRequest described(*question, policy->definition().identity.header);
    if (!described.status().ok()) {
      reject(*call, std::string(described.status().message()));
      return call;
    }
    call->decide(filter_, described.request(), question->descriptors_size(), *verdict);
    return call;
  }

 private:
  /// Envoy only counts a failed call, and by default serves the request, so the first is printed.
  void reject(grpc::ServerUnaryReactor& call, const std::string& reason) {
    if (!has_complained_.exchange(true)) {
      std::fprintf(stderr, "Rejected a call, and will not report others: %s\n", reason.c_str());
    }
    call.Finish({grpc::StatusCode::INVALID_ARGUMENT, reason});
  }

  const http::Filter& filter_;
  std::atomic<bool> has_complained_{false};
};

void set_bounds(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageSize);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  // Envoy does not compress, and a message would be inflated before it is measured.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
}

class EnvoyListener final : public host::Listener {
 public:
  EnvoyListener(const http::Filter& filter, const host::Endpoint& wanted)
      : Listener(wanted), service_(filter), queue_(*filter.queue()) {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    set_bounds(builder);
    // Or a second server on the port would quietly take half the calls, and count them apart.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddListeningPort(wanted.to_string(), grpc::InsecureServerCredentials(),
                             &endpoint_.port);
    builder.RegisterService(&service_);
    server_ = builder.BuildAndStart();
    if (server_ == nullptr) throw std::runtime_error("cannot listen on " + wanted.to_string());
    server_->GetHealthCheckService()->SetServingStatus(RateLimitService::service_full_name(), true);
  }

  ~EnvoyListener() override {
    server_->GetHealthCheckService()->Shutdown();
    const std::future<void> stopped = std::async(std::launch::async, [this] {
      server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    });
    finish_calls(stopped, queue_);
  }

 private:
  Service service_;
  Queue& queue_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

Listening listen_for_envoy(const http::Filter& filter, const host::Endpoint& endpoint) {
  return std::make_unique<EnvoyListener>(filter, endpoint);
}

}  // namespace tilegate::rls
