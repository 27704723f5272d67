// Stands in for a Google Benchmark program, with results and habits that a JSON file dictates.
//
// "times" maps each name to nanoseconds, or to "error", "skip", "crash", "hang" or "vanish", which
// begin after "healthy_runs" runs. "slow" gives the factor by which every nth repetition or process
// is slower. Every call's arguments are appended to the file's ".log" twin.

#include <regex.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <random>

#include <nlohmann/json.hpp>

namespace {

using Json = nlohmann::ordered_json;

[[noreturn]] void Quit(const char* message) {
  std::cerr << message << '\n';
  _exit(1);
}

// Gives the number of runs so far, this one included.
int LogCall(const std::string& path, const std::vector<std::string>& words) {
  std::ofstream(path, std::ios::app) << Json(words).dump() << '\n';
  std::ifstream log(path);
  int runs = 0;
  for (std::string line; std::getline(log, line);)
    runs += line.find("list_tests") == std::string::npos ? 1 : 0;
  return runs;
}

void Flood() {
  const std::string dots(1 << 20, '.');
  for (int i = 0; i < 400; ++i) std::cout << dots << std::flush;
  struct stat output{};
  if (fstat(1, &output) == 0 && output.st_size > 1 << 28)
    Quit("the output is piling up on the disk");
}

bool Matches(const std::string& pattern, const std::string& name) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED) != 0) Quit("the filter is no pattern");
  const bool found = regexec(&compiled, name.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

void AddRows(const Json& script, const std::string& name, Json outcome, int runs, int count,
             double scatter, Json& rows) {
  if (outcome.is_string() && runs <= script.value("healthy_runs", 0)) outcome = 100;
  if (outcome == "crash") {
    std::cerr << "out of luck\n";
    raise(SIGKILL);
  }
  if (outcome == "hang") sleep(600);
  if (outcome == "error")
    rows.push_back({{"name", name}, {"error_occurred", true}, {"error_message", "no device"}});
  if (outcome == "skip")
    rows.push_back({{"name", name}, {"skipped", true}, {"skip_message", "no AVX"}});
  if (outcome.is_string()) return;

  const double nanos = outcome;
  const Json slow = script.value("slow", Json{"process", 1, 1});
  const int nth = slow[1];
  for (int i = 0; i < count; ++i) {
    const bool is_slow = (slow[0] == "process" ? runs : runs * count + i) % nth == 9 % nth &&
                         runs > script.value("slow_after", 0);
    rows.push_back({{"name", name},
                    {"label", script.value("label", "")},
                    {"iterations", static_cast<int>(4e6 / nanos)},
                    {"real_time", nanos * scatter * (is_slow ? slow[2].get<double>() : 1)}});
  }
}

int Run(const std::string& path, const std::vector<std::string>& words) {
  const Json script = Json::parse(std::ifstream(path));
  const int runs = LogCall(path + ".log", words);
  std::map<std::string, std::string> flags;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (word.starts_with("--benchmark_"))
      flags[word.substr(12, equals - 12)] = word.substr(equals + 1);
  }

  usleep(static_cast<unsigned>(1e6 * script.value("start_up", 0.0)));
  std::cout << script.value("banner", "") << std::flush;
  if (script.value("version", "") == "1.7" &&
      flags["min_time"].find_first_of("sx") != std::string::npos) {
    Quit("The value of flag --benchmark_min_time is expected to be a double");
  }
  if (script.value("in_container", false) && flags.contains("out")) Quit("invalid file name");
  if (flags.contains("list_tests")) {
    const bool as_json = flags["format"] == "json" && !script.contains("version");
    bool matched = false;
    for (const auto& entry : script["times"].items()) {
      if (!Matches(flags["filter"], entry.key())) continue;
      matched = true;
      std::cout << (as_json ? "" : entry.key() + "\n");
    }
    if (!matched) std::cerr << "Failed to match any benchmarks against regex\n";
    std::cout << (as_json ? "{\n}\n" : "");
    return 0;
  }
  if (runs == 1 && script.value("flood", false)) Flood();
  if (script.value("leaves_child", false) && fork() == 0) {
    setsid();
    _exit(static_cast<int>(sleep(600)));
  }

  const std::string seed = path.substr(path.size() - 8) + std::to_string(runs);
  std::seed_seq sequence(seed.begin(), seed.end());
  std::mt19937 random(sequence);
  std::normal_distribution<double> normal;
  Json rows = Json::array();
  for (const auto& entry : script["times"].items()) {
    if (!Matches(flags["filter"], entry.key())) continue;
    AddRows(script, entry.key(), entry.value(), runs, std::stoi(flags["repetitions"]),
            std::exp(script.value("scatter", 0.005) * normal(random)), rows);
  }
  Json context = script.value("context", Json{{"num_cpus", 2}});
  if (const std::string& added = flags["context"]; !added.empty())
    context[added.substr(0, added.find('='))] = added.substr(added.find('=') + 1);
  const std::string report = Json{{"context", context}, {"benchmarks", rows}}.dump();
  if (flags.contains("out")) {
    const int cut = script.value("cut", static_cast<int>(report.size()));
    std::ofstream(flags["out"]) << report.substr(0, cut < 0 ? report.size() + cut : cut);
  } else {
    std::cout << report << '\n';
  }
  return script.value("exit", 0);
}

}  // namespace

int main(int argc, char** argv) try {
  return Run(argv[1], {argv + 2, argv + argc});
} catch (const std::exception& error) {
  Quit(error.what());
}
