// quirky QUIRK MICROSECONDS: a Google Benchmark program whose main() is unusual in one way. Its
// times are made up, so that no verdict depends on the machine.

#include <iostream>
#include <locale>
#include <string>

#include <benchmark/benchmark.h>

namespace {

struct GroupedDigits : std::numpunct<char> {
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

void Register(const char* name, double microseconds) {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it.
  benchmark::RegisterBenchmark(name, [microseconds](benchmark::State& state) {
    while (state.KeepRunning()) state.SetIterationTime(1e-6 * microseconds);
  })->UseManualTime();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string quirk = argv[1];
  Register("first", std::stod(argv[2]));
  if (quirk == "no_newline") std::cout << "Starting up: ";
  if (quirk == "locale") std::locale::global(std::locale(std::locale(), new GroupedDigits));
  if (quirk == "no_flags") argc = 1;
  benchmark::Initialize(&argc, argv);

  benchmark::ConsoleReporter screen;
  benchmark::ConsoleReporter file;
  if (quirk == "two_rounds") {
    benchmark::RunSpecifiedBenchmarks(&screen);
    benchmark::ClearRegisteredBenchmarks();
  }
  if (quirk != "no_flags") Register("second", 1);
  benchmark::RunSpecifiedBenchmarks(&screen, quirk == "own_reporter" ? &file : nullptr);
}
