#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace xla_dev::check {

// Parses names separated by white space or commas, with Slurm's ranges such as "gpu[01-04,9]".
// Comments, counts and settings such as "slots=8" are passed over, and "NodeName=" is read. Of a
// table with a heading, the first column counts. A word that may be a host or a column is refused.
absl::StatusOr<std::vector<std::string>> ParseHostList(std::string_view text);
absl::StatusOr<std::vector<std::string>> ReadHostList(const std::string& path);

// Writes names with Slurm's ranges, as in "gpu[17-26,30],login".
std::string FoldHostNames(const std::set<std::string>& hosts);

// Whether a shell and scontrol would both take `name` as one name and nothing more.
bool IsPlainHostName(std::string_view name);

}  // namespace xla_dev::check
