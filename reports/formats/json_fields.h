#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/formats/json.h"

namespace xla_dev {

// The value, up to `last`, whose NameOf is `name`. `key` is for the error.
template <typename Enum>
absl::StatusOr<Enum> EnumOfName(const char* key, const std::string& name, Enum last) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name == NameOf(static_cast<Enum>(i))) return static_cast<Enum>(i);
  }
  return InvalidArgument("an entry has the unknown {} {}", key, Quote(name));
}

// Writes or reads the JSON object of a record, whose keys are listed once, in a function that
// argument-dependent lookup finds:
//
//   void DeclareFields(JsonFields& fields, Skipped& skipped) {
//     fields.Required("name", skipped.name);
//     fields.IfSet("reason", skipped.reason);
//   }
//
// A value is a number, a string, Facts, another such record, or an optional or a list of those.
class JsonFields {
 public:
  template <typename Record>
  static Json Write(const Record& record) {
    JsonFields fields(nullptr);
    // An ordered object copies all that it holds each time it grows.
    fields.written_.get_ref<Json::object_t&>().reserve(24);
    DeclareFields(fields, const_cast<Record&>(record));  // Writing changes nothing.
    return std::move(fields.written_);
  }

  // Throws Json::exception at a field that is missing or of the wrong type.
  template <typename Record>
  static absl::StatusOr<Record> Read(const Json& json, Record record = {}) {
    JsonFields fields(&json);
    DeclareFields(fields, record);
    XLA_DEV_RETURN_IF_ERROR(fields.status_);
    return record;
  }

  bool is_reading() const { return read_ != nullptr; }

  // The key is always there. An optional without a value is null.
  template <typename T>
  void Required(const char* key, T& value) {
    if (is_reading()) return FromJson(read_->at(key), value);
    written_[key] = ValueJson(value);
  }

  // The key is always written, but an earlier release may not have had it.
  template <typename T>
  void AddedLater(const char* key, T& value) {
    if (!is_reading() || read_->contains(key)) Required(key, value);
  }

  // The key is left out while the value is `unset`, which must be the record's default for it.
  template <typename T>
  void IfSet(const char* key, T& value, const T& unset = {}) {
    if (is_reading() || value != unset) AddedLater(key, value);
  }

  // The key is only for other programs, and is not read back.
  void Derived(const char* key, Json value) {
    if (!is_reading()) written_[key] = std::move(value);
  }

  // The value is stored as its NameOf. `parse` turns a name into a StatusOr of the value.
  template <typename T, typename Parser>
  void Named(const char* key, T& value, Parser parse) {
    if (!is_reading()) return Derived(key, NameOf(value));
    const absl::StatusOr<T> parsed = parse(read_->at(key).get<std::string>());
    status_.Update(parsed.status());
    value = parsed.value_or(value);
  }

  // As Named, for an enum, whose values run up to `last`.
  template <typename T>
  void Enum(const char* key, T& value, T last) {
    Named(key, value, [&](const std::string& name) { return EnumOfName(key, name, last); });
  }

 private:
  template <typename T>
  static constexpr bool kIsRecord =
      requires(JsonFields& fields, T& value) { DeclareFields(fields, value); };

  explicit JsonFields(const Json* read) : read_(read) {}

  template <typename T>
  static Json ValueJson(const T& value) {
    if constexpr (kIsRecord<T>) {
      return Write(value);
    } else {
      return value;
    }
  }
  template <typename T>
  static Json ValueJson(const std::optional<T>& value) {
    return value ? ValueJson(*value) : Json();
  }
  template <typename T>
  static Json ValueJson(const std::vector<T>& values) {
    Json list = Json::array();
    for (const T& value : values) list.push_back(ValueJson(value));
    return list;
  }
  static Json ValueJson(const Facts& facts) { return ToJson(facts); }

  template <typename T>
  void FromJson(const Json& json, T& value) {
    if constexpr (kIsRecord<T>) {
      JsonFields inner(&json);
      DeclareFields(inner, value);
      status_.Update(inner.status_);
    } else {
      json.get_to(value);
    }
  }
  template <typename T>
  void FromJson(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) FromJson(json, value.emplace());
  }
  template <typename T>
  void FromJson(const Json& json, std::vector<T>& values) {
    for (const Json& entry : ListOf(json)) FromJson(entry, values.emplace_back());
  }
  static void FromJson(const Json& json, Facts& facts) { facts = FactsFrom(json); }

  const Json* read_;  // Null while writing.
  Json written_ = Json::object();
  absl::Status status_;
};

void DeclareFields(JsonFields& fields, RunContext& context);

}  // namespace xla_dev
