#include "pjrt/profile/xspace.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>
#include <set>

#include <absl/container/flat_hash_map.h>
#include <climits>

#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

using Text = std::string_view;

struct Field {
  uint32_t number = 0;
  uint64_t value = 0;  // A number, or the bits of a double.
  Text bytes;
};

// What an event, or the description that it shares with others, says of itself.
struct Stats {
  Text operation;
  Text module;
  Text category;
  Text source;
  Text proto;
  Text device_name;
  uint64_t program = 0;
  uint64_t device = 0;
  uint64_t begins = 0;  // An operation's id, which the event that `ends` it repeats.
  uint64_t ends = 0;
  std::optional<double> device_start;  // By a TPU's own clock, which is finer than the host's.
  std::optional<double> device_length;
  double flops = 0;
  double bytes = 0;
  double peak_flops = 0;
  double peak_bytes = 0;
};

// "jit_step(12)" gives the name and the program's id.
std::pair<Text, uint64_t> SplitProgramName(Text text) {
  const size_t bracket = std::min(text.rfind('('), text.size());
  uint64_t id = 0;
  if (bracket < text.size()) std::from_chars(&text[bracket] + 1, text.data() + text.size(), id);
  return {text.substr(0, bracket), id};
}

std::optional<XSpace::Span::Kind> KindOfHostEvent(Text name) {
  using enum XSpace::Span::Kind;
  if (name.starts_with("PjitFunction(") && name.ends_with(')')) return kCall;
  if (name.starts_with("ThunkExecutor::Execute")) return kRun;
  if (name == "H2D Dispatch") return kUpload;
  if (name == "lower_sharding_computation") return kLowering;
  if (name.starts_with("backend_compile")) return kCompiling;
  return std::nullopt;
}

class XSpaceReader {
 public:
  absl::StatusOr<XSpace> Read(Text bytes) {
    size_t planes = 0;
    ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1 && ReadPlane(field.bytes)) ++planes;
    });
    if (is_damaged_ || planes == 0)
      return DataLoss("it is damaged, or is not a profile of XLA's (an .xplane.pb)");
    for (const auto& [id, event] : begun_) {
      const auto end = ended_.find(id);
      double& latest = space_.events[event].latest_end;
      if (end != ended_.end()) latest = std::max(latest, end->second);
    }
    // Beside an accelerator, the host's events of an operation are only its launches.
    if (!space_.is_of_cpu)
      std::erase_if(space_.events,
                    [&](const XSpace::Event& one) { return host_lanes_.contains(one.lane); });
    std::ranges::sort(space_.events, {},
                      [](const XSpace::Event& one) { return std::pair(one.start, -one.end); });
    std::ranges::sort(space_.spans, {},
                      [](const XSpace::Span& one) { return std::pair(one.start, -one.end); });
    return std::move(space_);
  }

 private:
  enum class Stat : uint8_t {
    kOther,
    kOperation,
    kModule,
    kProgram,
    kDevice,
    kBegins,
    kEnds,
    kDeviceStart,
    kDeviceLength,
    kCategory,
    kSource,
    kFlops,
    kBytes,
    kProto,
    kDeviceName,
    kTeraflops,
    kGigabytes,
    kBandwidth
  };
  struct EventKind {
    Text name;
    Stats stats;
    std::optional<XSpace::Span::Kind> span;
  };

  template <typename Visitor>
  void ForEachField(Text message, const Visitor& visit) {
    is_damaged_ |= message.size() > INT_MAX;
    google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(message.data()),
                                              static_cast<int>(message.size()));
    while (!is_damaged_ && in.CurrentPosition() < std::ssize(message)) {
      const uint32_t tag = in.ReadTag();
      Field field{tag >> 3};
      const uint32_t type = tag & 7;
      bool is_read = type == 1   ? in.ReadLittleEndian64(&field.value)
                     : type == 5 ? in.Skip(4)
                                 : (type == 0 || type == 2) && in.ReadVarint64(&field.value);
      if (is_read && type == 2) {
        field.bytes = message.substr(in.CurrentPosition(), field.value);
        is_read = field.bytes.size() == field.value && in.Skip(static_cast<int>(field.value));
      }
      is_damaged_ = !is_read || field.number == 0;
      if (!is_damaged_) visit(field);
    }
  }

  // Visits each field of the value of a map's entry, with the entry's key.
  template <typename Visitor>
  void ForEachFieldOfEntry(Text entry, const Visitor& visit) {
    uint64_t key = 0;
    Text value;
    ForEachField(entry, [&](const Field& field) {
      if (field.number == 1) key = field.value;
      if (field.number == 2) value = field.bytes;
    });
    ForEachField(value, [&](const Field& field) { visit(key, field); });
  }

  void NameStat(uint64_t id, Text name) {
    using enum Stat;
    static const absl::flat_hash_map<Text, Stat> kKnown = {
        {"hlo_op", kOperation},
        {"hlo_module", kModule},
        {"program_id", kProgram},
        {"device_ordinal", kDevice},
        {"_p", kBegins},
        {"_c", kEnds},
        {"device_offset_ps", kDeviceStart},
        {"device_duration_ps", kDeviceLength},
        {"hlo_category", kCategory},
        {"source", kSource},
        {"flops", kFlops},
        {"bytes_accessed", kBytes},
        {"Hlo Proto", kProto},
        {"device_type_string", kDeviceName},
        {"gpu_device_name", kDeviceName},
        {"peak_teraflops_per_second", kTeraflops},
        {"peak_hbm_bw_gigabytes_per_second", kGigabytes},
        {"memory_bandwidth", kBandwidth}};
    const auto known = kKnown.find(name);
    stat_names_[id] = {name, known == kKnown.end() ? kOther : known->second};
  }

  void ReadStat(Text message, Stats& stats) {
    Stat stat = Stat::kOther;
    Field value;
    ForEachField(message, [&](const Field& field) {
      if (field.number != 1) value = field;
      if (field.number != 1) return;
      if (const auto named = stat_names_.find(field.value); named != stat_names_.end())
        stat = named->second.second;
    });
    if (stat == Stat::kOther) return;
    // A text that is used often is stored once, as the name of a stat.
    const Text text = value.number == 7 ? stat_names_[value.value].first : value.bytes;
    double amount =
        value.number == 2 ? std::bit_cast<double>(value.value) : static_cast<double>(value.value);
    if (!(amount >= 0 && amount < 1e30)) amount = 0;
    switch (stat) {
      case Stat::kOther:
        break;
      case Stat::kOperation:
        stats.operation = text;
        break;
      case Stat::kModule:
        stats.module = text;
        break;
      case Stat::kProgram:
        stats.program = value.value;
        break;
      case Stat::kDevice:
        stats.device = value.value;
        break;
      case Stat::kBegins:
        stats.begins = value.value;
        break;
      case Stat::kEnds:
        stats.ends = value.value;
        break;
      case Stat::kDeviceStart:
        stats.device_start = amount / 1000;
        break;
      case Stat::kDeviceLength:
        stats.device_length = amount / 1000;
        break;
      case Stat::kCategory:
        stats.category = text;
        break;
      case Stat::kSource:
        stats.source = text;
        break;
      case Stat::kFlops:
        stats.flops = amount;
        break;
      case Stat::kBytes:
        stats.bytes = amount;
        break;
      case Stat::kProto:
        stats.proto = text;
        break;
      case Stat::kDeviceName:
        stats.device_name = text;
        break;
      case Stat::kTeraflops:
        stats.peak_flops = amount * 1e12;
        break;
      case Stat::kGigabytes:
        stats.peak_bytes = amount * 1e9;
        break;
      case Stat::kBandwidth:
        stats.peak_bytes = amount;
        break;
    }
  }

  // Gives whether the plane has a name, as each of a real profile has.
  bool ReadPlane(Text plane) {
    Text name;
    stat_names_.clear();
    kinds_.clear();
    ForEachField(plane, [&](const Field& field) {
      if (field.number == 2) name = field.bytes;
      if (field.number != 5) return;
      ForEachFieldOfEntry(field.bytes, [&](uint64_t id, const Field& inner) {
        if (inner.number == 2) NameStat(id, inner.bytes);
      });
    });
    Stats own;
    ForEachField(plane, [&](const Field& field) {
      if (field.number == 6) ReadStat(field.bytes, own);
      if (field.number != 4) return;
      ForEachFieldOfEntry(field.bytes, [&](uint64_t id, const Field& inner) {
        // A TPU names an operation by its whole text, and has a short name for display.
        const bool is_short = inner.number == 4 && kinds_[id].name.starts_with('%');
        if (inner.number == 2 || is_short) kinds_[id].name = inner.bytes;
        if (inner.number == 5) ReadStat(inner.bytes, kinds_[id].stats);
      });
    });
    for (auto& [id, kind] : kinds_) {
      kind.span = KindOfHostEvent(kind.name);
      const auto [program_name, program] = SplitProgramName(kind.name);
      if (!kind.stats.proto.empty()) space_.modules[program] = {program_name, kind.stats.proto};
    }
    plane_ = name;
    const size_t events = space_.events.size();
    ForEachField(plane, [&](const Field& field) {
      if (field.number == 3) ReadLine(field.bytes);
    });
    if (is_device() && space_.events.size() > events) {
      ++devices_;
      space_.is_of_cpu = false;
      space_.device_name = own.device_name.empty() ? name.substr(8, 3) : own.device_name;
      space_.peak_flops = own.peak_flops;
      space_.peak_bytes = own.peak_bytes;
    }
    return !name.empty();
  }

  bool is_device() const { return plane_.starts_with("/device:"); }

  void ReadLine(Text line) {
    Text name;
    uint64_t timestamp = 0;
    ForEachField(line, [&](const Field& field) {
      if (field.number == 2) name = field.bytes;
      if (field.number == 3) timestamp = field.value;
    });
    // A device's other lines repeat its operations, grouped in other ways.
    const bool has_operations = plane_.starts_with("/device:TPU")
                                    ? name == "XLA Ops"
                                    : name.empty() || name.starts_with("Stream");
    if (is_device() && !has_operations) return;
    if (!origin_) origin_ = timestamp;  // A double cannot hold the nanoseconds since 1970.
    const auto line_start = static_cast<double>(static_cast<int64_t>(timestamp - *origin_));
    ++lanes_;
    if (!is_device()) host_lanes_.insert(lanes_);
    ForEachField(line, [&](const Field& field) {
      if (field.number == 4) ReadEvent(field.bytes, line_start);
    });
  }

  void ReadEvent(Text message, double line_start) {
    uint64_t kind_id = 0;
    double start = line_start;
    double length = 0;
    Stats stats;
    ForEachField(message, [&](const Field& field) {
      const double nanos = static_cast<double>(static_cast<int64_t>(field.value)) / 1000;
      if (field.number == 1) kind_id = field.value;
      if (field.number == 2) start = line_start + nanos;
      if (field.number == 3) length = std::max(nanos, 0.0);
      if (field.number == 4) ReadStat(field.bytes, stats);
    });
    const EventKind& kind = kinds_[kind_id];
    if (stats.device_start) start = line_start + *stats.device_start;
    const double end = start + stats.device_length.value_or(length);
    space_.start = has_events_ ? std::min(space_.start, start) : start;
    space_.end = std::exchange(has_events_, true) ? std::max(space_.end, end) : end;
    if (!is_device() && stats.operation.empty()) {
      if (kind.name.starts_with("end: ")) ended_[stats.ends] = start;
      if (!kind.span) return;
      const size_t bracket = kind.name.find('(') + 1;
      space_.spans.push_back({*kind.span, kind.name.substr(bracket, kind.name.size() - bracket - 1),
                              start, end, lanes_});
      return;
    }
    // All kernels of a CUDA graph have the graph's label, so only their own names tell them apart.
    const bool is_labelled =
        !stats.operation.empty() && !stats.operation.starts_with("command_buffer");
    const Text name = is_labelled ? stats.operation : kind.name;
    if (name.empty()) return;
    const uint64_t program = std::max(stats.program, kind.stats.program);
    const auto [place, is_new] =
        operations_.try_emplace(std::pair(program, name), space_.operations.size());
    if (is_new) {
      space_.operations.push_back({program, stats.module, name, kind.stats.category,
                                   kind.stats.source, kind.stats.flops, kind.stats.bytes});
    }
    if (!is_device() && stats.begins != 0) begun_.emplace_back(stats.begins, space_.events.size());
    space_.events.push_back({start, end, end, place->second, lanes_,
                             is_device() ? devices_ : static_cast<uint16_t>(stats.device)});
  }

  XSpace space_;
  bool is_damaged_ = false;
  bool has_events_ = false;
  std::optional<uint64_t> origin_;
  uint16_t lanes_ = 0;
  std::set<uint16_t> host_lanes_;
  uint16_t devices_ = 0;
  absl::flat_hash_map<std::pair<uint64_t, Text>, uint32_t> operations_;
  std::vector<std::pair<uint64_t, size_t>> begun_;  // An id, and the event that has it.
  absl::flat_hash_map<uint64_t, double> ended_;

  Text plane_;  // The plane that is being read. Ids mean something only within their plane.
  absl::flat_hash_map<uint64_t, std::pair<Text, Stat>> stat_names_;
  absl::flat_hash_map<uint64_t, EventKind> kinds_;
};

}  // namespace

absl::StatusOr<XSpace> ReadXSpace(std::string_view bytes) { return XSpaceReader().Read(bytes); }

}  // namespace xla_dev::pjrt
