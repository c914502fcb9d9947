#include "engine/pacing.h"

#include <algorithm>
#include <set>

#include "engine/feed.h"

namespace tailrace {
namespace {

// Whether `feed` is `other`, or waits for it at any remove.
bool Reaches(const Feed& feed, const Feed& other, std::set<const Feed*>& seen) {
  if (&feed == &other) return true;
  return seen.insert(&feed).second && std::ranges::any_of(feed.pace.awaited, [&](const std::weak_ptr<Feed>& next) {
           return !next.expired() && Reaches(*next.lock(), other, seen);
         });
}

void Await(Feed& feed, const std::shared_ptr<Feed>& awaited) {
  const auto is_it = [&](const std::weak_ptr<Feed>& known) { return known.lock() == awaited; };
  std::set<const Feed*> seen;
  if (std::ranges::any_of(feed.pace.awaited, is_it) || Reaches(*awaited, feed, seen)) return;
  feed.pace.awaited.push_back(awaited);
  if (feed.Started() && feed.Stream().connector) StartFeed(*awaited);
}

bool Waits(const Feed& feed) {
  return std::ranges::any_of(feed.pace.awaited, [](const std::weak_ptr<Feed>& awaited) {
    return !awaited.expired() && awaited.lock()->HasWork();
  });
}

}  // namespace

void PaceFeeds(const Plan& plan, const std::vector<std::shared_ptr<Feed>>& feeds) {
  if (feeds.size() < 2) return;
  for (const Plan* node : NodesOf(plan)) {
    const auto* join = node->As<JoinNode>();
    if (join == nullptr && node->As<AsOfNode>() == nullptr) continue;
    const bool looks_up = join != nullptr && join->lookup;
    const Origins left = OriginsOf(*node->inputs[kLeftSide]);
    for (const std::shared_ptr<Feed>& right : OriginsOf(*node->inputs[kRightSide]).feeds) {
      if (right->Stream().GetLifetime() > (looks_up ? Lifetime::kBounded : Lifetime::kLoaded)) continue;
      for (const std::shared_ptr<Feed>& feed : left.feeds) Await(*feed, right);
    }
  }

  const auto peers = std::make_shared<Pace::Feeds>();
  for (const std::shared_ptr<Feed>& feed : feeds) {
    if (feed->Stream().extent == Extent::kBounded && feed->Stream().event_time) peers->push_back(feed);
  }
  for (size_t i = 0; i < peers->size() && peers->size() > 1; ++i) (*peers)[i].lock()->pace.peers.push_back(peers);
}

void StartFeed(Feed& feed) {
  if (feed.Started() && feed.Stream().connector) return;
  feed.Start();
  const auto start_all = [](const Pace::Feeds& others) {
    for (const std::weak_ptr<Feed>& other : others) {
      if (!other.expired()) StartFeed(*other.lock());
    }
  };
  start_all(feed.pace.awaited);
  for (const auto& peers : feed.pace.peers) start_all(*peers);
}

bool IsHeldBack(const Feed& feed) {
  if (Waits(feed)) return true;
  const auto lags = [&](const std::weak_ptr<Feed>& peer) {
    const std::shared_ptr<Feed> other = peer.lock();
    return other && other->TracksTime() && other->Watermark() < feed.Watermark() && other->HasWork() && !Waits(*other);
  };
  return std::ranges::any_of(feed.pace.peers, [&](const auto& peers) { return std::ranges::any_of(*peers, lags); });
}

}  // namespace tailrace
