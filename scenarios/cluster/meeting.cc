#include "scenarios/cluster/meeting.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include <re2/re2.h>

#include "scenarios/worker/messages.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

std::string MakeNonce() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

std::string JobFolder(const std::string& folder, const Rank& rank) {
  std::string job = rank.job.substr(0, 100);
  RE2::GlobalReplace(&job, RE2(R"([^\w.-])", RE2::Latin1), "_");
  return fmt::format("{}/xla-dev-{}{}", folder, geteuid(), job.empty() ? "" : "-" + job);
}

Meeting::Meeting(collectives::KeyValueStore& store, const Rank& rank, Greeting own)
    : store_(store), number_(rank.number), own_(std::move(own)) {
  own_.nonce = MakeNonce();
  own_.ranks = rank.count;
}

absl::StatusOr<std::map<int, Greeting>> Meeting::Greet(const std::vector<int>& peers, Nanos timeout,
                                                       bool follows_others) {
  const Nanos deadline = RunningTime() + timeout;
  XLA_DEV_RETURN_IF_ERROR(Publish());
  std::map<int, Greeting> met;
  for (bool is_last = false; !is_last;) {
    is_last = RunningTime() >= deadline || StopSignal() != 0;
    XLA_DEV_RETURN_IF_ERROR(CheckNumberIsOurs());
    bool has_news = false;
    for (const int peer : peers) {
      const std::optional<Greeting> other = peer == number_ ? std::nullopt : Read(peer);
      if (!other) continue;
      has_news = own_.seen.insert(other->nonce).second || has_news;
      if (!other->seen.contains(own_.nonce)) continue;
      if (const absl::Status status = Disagreement(peer, *other); !status.ok())
        return GiveUp(status);
      met[peer] = *other;
      if (follows_others && !other->session.empty()) own_.session = other->session;
    }
    met[number_] = own_;  // This has a session only if it took one from a peer.
    const bool has_all = std::ranges::all_of(peers, [&](int peer) { return met.contains(peer); });
    is_last = is_last || has_all || !own_.session.empty();
    if (is_last && own_.session.empty()) own_.session = "session-" + met.begin()->second.nonce;
    if (has_news || is_last) XLA_DEV_RETURN_IF_ERROR(Publish());
    if (!is_last) store_.Pause();
  }
  return met;
}

absl::Status Meeting::CheckNumberIsOurs() {
  const std::optional<Greeting> found = Read(number_);
  if (!found || found->nonce == own_.nonce) return absl::OkStatus();
  own_.seen.insert(found->seen.begin(), found->seen.end());
  return GiveUp(
      InvalidArgument("two ranks have the number {}, on {} and on {}. Give each its own RANK, and "
                      "each job its own rendezvous folder",
                      number_, Printable(own_.host), Printable(found->host)));
}

std::optional<Greeting> Meeting::Read(int rank) {
  const absl::StatusOr<Greeting> greeting =
      Decode<Greeting>(store_.TryGet(fmt::format("rank-{}", rank)).value_or("null"));
  return greeting.ok() ? std::optional(*greeting) : std::nullopt;
}

absl::Status Meeting::Publish() {
  return store_.Set(fmt::format("rank-{}", number_), Encode(own_));
}

absl::Status Meeting::Disagreement(int rank, const Greeting& other) const {
  if (!other.error.empty()) return InvalidArgument("{}", other.error);
  if (other.ranks != own_.ranks) {
    return InvalidArgument(
        "the ranks disagree on the world size: rank {} on {} has {}, and rank {} on {} has {}",
        rank, Printable(other.host), other.ranks, number_, Printable(own_.host), own_.ranks);
  }
  if (other.purpose == own_.purpose) return absl::OkStatus();
  return InvalidArgument("rank {} runs {}, and rank {} runs {}", rank, Printable(other.purpose),
                         number_, own_.purpose);
}

absl::Status Meeting::GiveUp(const absl::Status& error) {
  own_.error = Message(error);
  Publish().IgnoreError();
  return error;
}

absl::StatusOr<std::string> ChooseInterface(const std::optional<std::string>& asked) {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0)
    return Unavailable("cannot list the network interfaces: {}", ErrnoText(errno));
  std::vector<std::string> names;
  for (const ifaddrs* one = list; one != nullptr; one = one->ifa_next) {
    const int family = one->ifa_addr != nullptr ? one->ifa_addr->sa_family : AF_UNSPEC;
    if ((family == AF_INET || family == AF_INET6) && (one->ifa_flags & IFF_UP) != 0 &&
        std::ranges::count(names, one->ifa_name) == 0)
      names.emplace_back(one->ifa_name);
  }
  freeifaddrs(list);
  std::ranges::stable_partition(names, [](const std::string& name) { return name != "lo"; });

  std::string wanted = asked.value_or("");
  if (!asked)
    RE2::PartialMatch(ReadSystemFile("/proc/net/route"), R"((?m)^(\S+)\s+00000000\s)", &wanted);
  if (std::ranges::count(names, wanted) > 0) return wanted;
  if (!asked && !names.empty()) return names.front();
  if (names.empty()) return InvalidArgument("no network interface is up and has an address");
  return InvalidArgument("--interface: {}. Only those that are up and have an address count",
                         DescribeUnknown("interface", wanted, names));
}

double LineRateOf(const std::string& interface, const std::string& root) {
  const std::string folder = root + "/sys/class/net/" + interface;
  std::error_code ignored;
  const bool is_virtual =
      std::filesystem::canonical(folder, ignored).string().find("/devices/virtual/") !=
      std::string::npos;
  if (is_virtual && !std::filesystem::exists(folder + "/bonding", ignored)) return 0;
  return 1e6 * std::max(0.0, ToNumber(ReadSystemFile(folder + "/speed")));
}

}  // namespace xla_dev
