#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "collectives/key_value_store.h"
#include "scenarios/cluster/ranks.h"

// How ranks find each other, and the network interface by which they connect.
namespace xla_dev {

// What a rank says of itself, under its number.
struct Greeting {
  std::string nonce;  // Unique to this process.
  int ranks = 0;
  std::string host;
  std::string purpose;  // The same for all ranks, such as "check on cuda".
  int devices = 0;
  std::set<std::string> seen;  // The nonces of the greetings that this rank has read.
  std::string session;         // The key under which the ranks go on, once it is known.
  std::string error;           // Why this rank gave up, if it did.
};

// A word that no other call, in any process, gives.
std::string MakeNonce();

// The folder below `folder` in which this job's ranks meet.
std::string JobFolder(const std::string& folder, const Rank& rank);

// How ranks find each other in a store that earlier jobs have used. A greeting counts only if it
// repeats this rank's nonce, which takes neither a job's id nor clocks that agree.
class Meeting {
 public:
  Meeting(collectives::KeyValueStore& store, const Rank& rank, Greeting own);

  // Waits until all of `peers` have answered, or `timeout` is over. With `follows_others` the wait
  // also ends when a peer has stopped waiting. Gives the greetings of this rank and of the peers
  // that answered. InvalidArgument if the ranks were launched wrongly.
  absl::StatusOr<std::map<int, Greeting>> Greet(const std::vector<int>& peers, Nanos timeout,
                                                bool follows_others = true);

  // A key that no earlier job has used, and that the ranks who met have in common.
  const std::string& session() const { return own_.session; }

  // Fails if another process has turned up with this rank's number.
  absl::Status CheckNumberIsOurs();

 private:
  std::optional<Greeting> Read(int rank);
  absl::Status Publish();
  absl::Status Disagreement(int rank, const Greeting& other) const;
  // Publishes the error, so that none waits for this rank.
  absl::Status GiveUp(const absl::Status& error);

  collectives::KeyValueStore& store_;
  const int number_;
  Greeting own_;
};

// The interface that was `asked` for, if it is up and has an address. By default the one that has
// the default route, or else the first other than loopback.
absl::StatusOr<std::string> ChooseInterface(const std::optional<std::string>& asked);

// The link's speed in bits a second. 0 if it is unknown, or made up as a virtual interface's is.
// `root` is put before /sys.
double LineRateOf(const std::string& interface, const std::string& root);

}  // namespace xla_dev
