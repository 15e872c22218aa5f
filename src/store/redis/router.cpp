#include "store/redis/router.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

namespace tilegate::redis {
namespace {

constexpr Duration kSearchInterval = std::chrono::seconds(1);
// Servers that disagree could pass an operation around at full speed until its deadline.
constexpr int kMostImmediateRedirects = 3;
constexpr Duration kPostponement = std::chrono::milliseconds(10);

}  // namespace

Router::Router(EventLoop& loop, const Options& options)
    : loop_(loop),
      options_(options),
      locator_(loop, options),
      search_again_(loop, [this] { search(); }),
      next_deadline_(loop, [this] { watch_deadlines(); }),
      resume_(loop, [this] {
        for (const OperationPtr& operation : std::exchange(postponed_, {})) route(operation);
      }) {}

void Router::submit(const OperationPtr& operation) {
  by_deadline_.push_back(operation);
  route(operation);
}

void Router::flush() {
  while (const std::optional<absl::StatusOr<Topology>> result = locator_.take_result()) {
    search_failed_ = !result->ok();
    if (result->ok()) adopt(**result);
    if (slots_.empty()) search_again_.set(search_backoff_.next_attempt());
    for (const OperationPtr& operation : std::exchange(awaiting_search_, {})) route(operation);
  }
  for (auto& [address, link] : links_) link.flush();
  watch_deadlines();
}

bool Router::busy() const {
  return has_operations() || locator_.searching() || search_again_.is_set() ||
         std::any_of(links_.begin(), links_.end(),
                     [](const auto& link) { return link.second.busy(); });
}

void Router::route(const OperationPtr& operation) {
  if (operation->finished()) return;
  if (slots_.empty()) {
    if (search_failed_) return fail(operation);
    search();
    if (steady_now() - search_began_ > options_.deadline) return fail(operation);
    return awaiting_search_.push_back(operation);
  }
  Link* link = holder_of(*operation);
  const bool down = link == nullptr || link->failing();
  // A cluster redirects, but a primary that the sentinels have replaced may not know it yet.
  if (down || options_.deployment == Deployment::sentinel) search_now_and_then();
  down ? fail(operation) : link->enqueue(operation);
}

void Router::fail(const OperationPtr& operation) {
  operation->failed();
  route(operation);  // It may have something to give back on another node.
}

void Router::on_rejected(Link& link, const OperationPtr& operation, const Reply& error) {
  const std::string_view code = error.error_code();
  if (options_.deployment == Deployment::cluster && (code == "MOVED" || code == "ASK")) {
    redirect(link, operation, error);
  } else if (code == "TRYAGAIN") {
    postpone(operation);
  } else if ((code == "READONLY" || code == "MASTERDOWN") &&
             ++operation->redirects <= kMostImmediateRedirects) {
    // It has become a replica. The sentinels, or its name, may lead to the new primary.
    link.reconnect();
    search();
    awaiting_search_.push_back(operation);
  } else {
    fail(operation);
  }
}

void Router::redirect(Link& from, const OperationPtr& operation, const Reply& error) {
  const std::optional<Address> address = read_redirection(error.text, from.address());
  if (!address) return fail(operation);
  Link& target = link_to(*address);
  const bool asking = error.error_code() == "ASK";
  if (!asking) {
    holder_of(*operation) = &target;
    search_now_and_then();  // A slot seldom moves alone.
  }
  if (target.failing()) return fail(operation);
  if (++operation->redirects <= kMostImmediateRedirects) return target.enqueue(operation, asking);
  operation->redirects = 0;
  postpone(operation);
}

void Router::postpone(const OperationPtr& operation) {
  postponed_.push_back(operation);
  if (!resume_.is_set()) resume_.set(steady_now() + kPostponement);
}

void Router::on_trouble(Link& link) {
  // Its operations get one more chance, in case another server has taken over.
  link.move_queue_to(awaiting_search_);
  locator_.distrust();
  search();
}

void Router::search() {
  if (locator_.searching()) return;
  search_began_ = steady_now();
  locator_.search();
}

void Router::search_now_and_then() {
  if (steady_now() - search_began_ >= kSearchInterval) search();
}

void Router::adopt(const Topology& topology) {
  const bool cluster = options_.deployment == Deployment::cluster;
  slots_.assign(cluster ? kSlots : 1, nullptr);
  for (const SlotRange& range : topology.ranges) {
    Link& link = link_to(range.primary);
    for (std::size_t slot = range.first; slot <= range.last && slot < slots_.size(); ++slot) {
      slots_[slot] = &link;
    }
  }
  const std::set<Address> primaries = topology.primaries();
  for (auto entry = links_.begin(); entry != links_.end();) {
    Link& link = entry->second;
    const bool retired = primaries.count(entry->first) == 0;
    if (retired) link.move_queue_to(awaiting_search_);
    entry = retired && !link.in_round() ? links_.erase(entry) : std::next(entry);
  }
}

void Router::watch_deadlines() {
  for (; !by_deadline_.empty(); by_deadline_.pop_front()) {
    Operation& operation = *by_deadline_.front();
    if (!operation.finished() && steady_now() < operation.deadline())
      return next_deadline_.set(operation.deadline());
    operation.abandon();
  }
  next_deadline_.cancel();
}

Link& Router::link_to(const Address& address) {
  return links_.try_emplace(address, loop_, options_, address, static_cast<Link::Owner&>(*this))
      .first->second;
}

Link*& Router::holder_of(const Operation& operation) {
  return slots_[slots_.size() == 1 ? 0 : slot_of(operation.request().keys[0])];
}

}  // namespace tilegate::redis
