#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "collectives/key_value_store.h"
#include "scenarios/cluster/ranks.h"

namespace xla_dev {

// What a rank says of itself, under its number.
struct Greeting {
  std::string nonce;  // Of this process alone.
  int ranks = 0;
  std::string host;
  std::string purpose;  // All must have the same, such as "check on cuda".
  int devices = 0;
  std::set<std::string> seen;  // The nonces that it has read.
  std::string session;         // Where the ranks go on, once it knows.
  std::string error;           // Why it gave up.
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

  // Waits until all of `peers` have answered, or `timeout` is over. With `follows_others` it also
  // ends when one of them has stopped waiting. Gives those that have, and this rank.
  // InvalidArgument if the launch is wrong.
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
  // Tells the others, so that none waits for this rank.
  absl::Status GiveUp(const absl::Status& error);

  collectives::KeyValueStore& store_;
  const int number_;
  Greeting own_;
};

}  // namespace xla_dev
