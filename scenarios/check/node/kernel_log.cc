#include "scenarios/check/node/kernel_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <tuple>

#include <re2/re2.h>

#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

constexpr int kFellOffTheBus = 79;
constexpr int kRecoveryActionChanged = 154;

class LogParser {
 public:
  explicit LogParser(double from) : from_(from) {}

  void AddLine(std::string_view line) {
    // What comes before the text in /dev/kmsg, in dmesg's output, and in the journal's.
    static const RE2 kHead(
        R"((?:\xEF\xBB\xBF)?(?:\d+,\d+,\d+,[^;]*;|(?:<\d+>|\w+ *:\w+ *: )?(?:\[[^\]]+\]|[\d-]{10}T[\d:]{8},\S+) ?|[^\x00]{10,100}? kernel: (?:\[[^\]]+\] )?))",
        RE2::Latin1);
    ++lines_;
    re2::StringPiece rest(line.data(), line.size());
    const bool has_head = RE2::Consume(&rest, kHead);
    const std::string_view text = Trim({rest.data(), rest.size()});
    if (lines_ == 1) NoteBeginning(line);
    if (text.starts_with("NVRM") || text.starts_with("nvidia-nvswitch"))
      return AddDriverLine(line, text);
    // A line that begins with a space goes on with a record, and "-- " begins the journal's
    // remarks.
    const bool is_record =
        has_head || text.empty() || line.starts_with(' ') || line.starts_with("-- ");
    // An Xid in the middle of a line may have lost the end of the line before it.
    if (text.find("Xid (") != std::string_view::npos) return AddDriverLine(line, text);
    if (!is_record || line.find('\0') != std::string_view::npos) NoteDamage(line);
  }

  void NoteDamage(std::string_view line) {
    if (log_.damage.empty())
      log_.damage = fmt::format("line {} is damaged: {}", lines_, Quote(line));
  }

  KernelLog Finish(std::string error) {
    log_.error = std::move(error);
    for (const auto& [key, count] : counts_) {
      const auto& [of_switch, address, number, non_fatal] = key;
      log_.xids.push_back({of_switch, address, number, non_fatal, count});
    }
    return log_;
  }

  int64_t lines() const { return lines_; }

 private:
  static re2::StringPiece Piece(std::string_view text) { return {text.data(), text.size()}; }

  void NoteBeginning(std::string_view line) {
    int64_t sequence = 0;
    double microseconds = 0;
    if (RE2::PartialMatch(Piece(line), RE2(R"(^\d+,(\d+),(\d+),)", RE2::Latin1), &sequence,
                          &microseconds) &&
        sequence > 0)
      log_.begins = microseconds / 1e6;
  }

  bool IsTooOld(std::string_view line) const {
    static const RE2 kMicroseconds(R"(^\d+,\d+,(\d+),)", RE2::Latin1);
    static const RE2 kSeconds(R"(^\[ *(\d+\.\d+)\])", RE2::Latin1);
    double time = 0;
    if (from_ <= 0) return false;
    if (RE2::PartialMatch(Piece(line), kMicroseconds, &time)) return time / 1e6 < from_;
    return RE2::PartialMatch(Piece(line), kSeconds, &time) && time < from_;
  }

  void AddDriverLine(std::string_view line, std::string_view text) {
    static const std::string kAddress =
        R"(([[:xdigit:]]{4,8}):([[:xdigit:]]{2}):([[:xdigit:]]{2})(?:\.\d)?)";
    static const RE2 kXid(R"(\b(S?)Xid \((?:PCI:)?)" + kAddress + R"((?: [\w: -]+)?\): (\d{1,6}),)",
                          RE2::Latin1);
    static const RE2 kFallen(R"(GPU (?:at )?(?:PCI:)?)" + kAddress + ".*fallen off the bus",
                             RE2::Latin1);
    static const RE2 kNonFatal(R"(\bNon-?fatal\b)", RE2::Latin1);
    static const RE2 kLooksLikeError(R"(\bS?Xid\b|fallen off)", RE2::Latin1);

    // dmesg and the journal break one message of the driver into three lines.
    if (text.starts_with("NVRM: The NVIDIA GPU")) named_gpu_ = text;
    const bool goes_on = text.starts_with("NVRM: fallen off the bus");
    const std::string message = (goes_on ? named_gpu_ : "") + std::string(text);
    text = message;

    std::string of_switch;
    unsigned domain = 0;
    unsigned bus = 0;
    unsigned slot = 0;
    int number = kFellOffTheBus;
    if (!RE2::PartialMatch(Piece(text), kXid, &of_switch, RE2::Hex(&domain), RE2::Hex(&bus),
                           RE2::Hex(&slot), &number) &&
        !RE2::PartialMatch(Piece(text), kFallen, RE2::Hex(&domain), RE2::Hex(&bus),
                           RE2::Hex(&slot))) {
      if (RE2::PartialMatch(Piece(text), kLooksLikeError)) NoteDamage(line);
      return;
    }
    // After an SXid, the switch repeats its number on lines of details.
    const bool is_detail = text.find(", Severity ") != std::string_view::npos ||
                           text.find(", Data {") != std::string_view::npos;
    Key key{!of_switch.empty(), fmt::format("{:04x}:{:02x}:{:02x}.0", domain, bus, slot), number,
            RE2::PartialMatch(Piece(text), kNonFatal)};
    if (IsTooOld(line) || (is_detail && !of_switch.empty())) return;

    constexpr size_t kMostKinds = 10'000;
    if (number == kRecoveryActionChanged && text.find("to 0x0 (None)") != std::string_view::npos) {
      counts_.erase(key);
    } else if (counts_.size() < kMostKinds) {
      ++counts_[key];
    } else {
      NoteDamage(line);
    }
  }

  using Key = std::tuple<bool, std::string, int, bool>;

  const double from_;
  int64_t lines_ = 0;
  std::string named_gpu_;
  std::map<Key, int64_t> counts_;
  KernelLog log_;
};

}  // namespace

KernelLog ReadKernelLog(const std::string& path, double from) {
  constexpr size_t kLongestLine = 64 * kKiB;  // The kernel's own limit is 8 KiB.
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat about{};
  if (!file.valid() || fstat(file.get(), &about) != 0) return {.error = ErrnoText(errno)};

  LogParser parser(from);
  std::string buffer(kLongestLine, '\0');
  std::string unfinished;
  while (true) {
    const ssize_t size = read(file.get(), buffer.data(), buffer.size());
    if (size < 0 && (errno == EINTR || errno == EPIPE))
      continue;  // EPIPE: records were overwritten.
    if (size < 0 && errno != EAGAIN) return parser.Finish(ErrnoText(errno));
    if (size <= 0) break;
    unfinished.append(buffer.data(), size);
    size_t start = 0;
    for (size_t end = 0; (end = unfinished.find('\n', start)) != std::string::npos; start = end + 1)
      parser.AddLine(std::string_view(unfinished).substr(start, end - start));
    unfinished.erase(0, start);
    if (unfinished.size() < kLongestLine) continue;
    parser.AddLine(unfinished);
    parser.NoteDamage(unfinished);
    unfinished.clear();
    if (!S_ISREG(about.st_mode)) break;  // Such a device may never end.
  }
  if (!unfinished.empty()) parser.AddLine(unfinished);
  // Containers put /dev/null in its place.
  return parser.Finish(parser.lines() == 0 && !S_ISREG(about.st_mode) ? "it gives no record" : "");
}

}  // namespace xla_dev::check
