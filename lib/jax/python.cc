#include "jax/python.h"

#include <sys/types.h>

// A few functions of Python's stable ABI, so that one build serves every version and needs none of
// its headers. They are weak, and so null in a process that is not Python.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] void Py_IncRef(void* object);
[[gnu::weak]] void Py_DecRef(void* object);
[[gnu::weak]] void* PyImport_ImportModule(const char* name);
[[gnu::weak]] void* PyObject_GetAttrString(void* object, const char* name);
[[gnu::weak]] void* PyObject_CallObject(void* function, void* arguments);
[[gnu::weak]] void PyErr_Fetch(void** type, void** value, void** traceback);
[[gnu::weak]] void PyErr_NormalizeException(void** type, void** value, void** traceback);
[[gnu::weak]] void PyErr_Clear();
[[gnu::weak]] void* PyLong_FromLongLong(long long number);
[[gnu::weak]] long long PyLong_AsLongLong(void* object);
[[gnu::weak]] double PyFloat_AsDouble(void* object);
[[gnu::weak]] void* PyUnicode_DecodeUTF8(const char* text, ssize_t size, const char* errors);
[[gnu::weak]] void* PyUnicode_AsEncodedString(void* text, const char* encoding, const char* errors);
[[gnu::weak]] int PyBytes_AsStringAndSize(void* object, char** bytes, ssize_t* size);
[[gnu::weak]] void* PyMemoryView_FromMemory(const void* bytes, ssize_t size, int flags);
[[gnu::weak]] void* PyList_New(ssize_t size);
[[gnu::weak]] int PyList_Append(void* list, void* item);
[[gnu::weak]] void* PyList_AsTuple(void* list);
[[gnu::weak]] ssize_t PySequence_Size(void* sequence);
[[gnu::weak]] void* PySequence_GetItem(void* sequence, ssize_t index);
}
// NOLINTEND(readability-identifier-naming)

namespace xla_dev::jax {

absl::StatusOr<Object> Object::Binding() {
  if (PyImport_ImportModule == nullptr) return FailedPrecondition("this process is not Python");
  return Object(PyImport_ImportModule("__main__"));
}

Object::Object(const Object& other) : pointer_(other.pointer_) {
  if (pointer_ != nullptr) Py_IncRef(pointer_);
}

Object::~Object() {
  if (pointer_ != nullptr) Py_DecRef(pointer_);
}

absl::StatusOr<Object> Object::OrException(void* owned) {
  if (owned != nullptr) return Object(owned);
  Object type;
  Object error;
  Object traceback;
  PyErr_Fetch(&type.pointer_, &error.pointer_, &traceback.pointer_);
  PyErr_NormalizeException(&type.pointer_, &error.pointer_, &traceback.pointer_);
  XLA_DEV_ASSIGN_OR_RETURN(const Object explained, Binding()->Call("explain", error));
  const std::vector<Object> parts = explained.Items();
  return absl::Status(static_cast<absl::StatusCode>(parts[0].Integer()), parts[1].Text());
}

absl::StatusOr<Object> Object::Get(const char* attribute) const {
  return OrException(PyObject_GetAttrString(pointer_, attribute));
}

absl::StatusOr<Object> Object::Apply(std::span<const Object> arguments) const {
  const Object tuple(arguments.empty() ? nullptr : PyList_AsTuple(FromItems(arguments).pointer_));
  return OrException(PyObject_CallObject(pointer_, tuple.pointer_));
}

int64_t Object::Integer() const { return PyLong_AsLongLong(pointer_); }

double Object::Number() const { return PyFloat_AsDouble(pointer_); }

std::string Object::Text() const {
  Object bytes(PyUnicode_AsEncodedString(pointer_, "utf-8", "replace"));
  if (bytes.pointer_ == nullptr) {
    PyErr_Clear();
    bytes = *this;
  }
  char* data = nullptr;
  ssize_t size = 0;
  PyBytes_AsStringAndSize(bytes.pointer_, &data, &size);
  return {data, static_cast<size_t>(size)};
}

std::vector<Object> Object::Items() const {
  std::vector<Object> items;
  for (ssize_t i = 0; i < PySequence_Size(pointer_); ++i)
    items.push_back(Object(PySequence_GetItem(pointer_, i)));
  return items;
}

Object Object::FromInteger(int64_t number) { return Object(PyLong_FromLongLong(number)); }

Object Object::From(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
  return Object(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

Object Object::From(ConstBytes bytes) {
  // Writable, as a script's NumPy arrays are.
  constexpr int kWritable = 0x200;
  static constexpr std::byte kNowhere{};
  return Object(PyMemoryView_FromMemory(bytes.empty() ? &kNowhere : bytes.data(), std::ssize(bytes),
                                        kWritable));
}

Object Object::FromItems(std::span<const Object> items) {
  Object list(PyList_New(0));
  for (const Object& item : items) PyList_Append(list.pointer_, item.pointer_);
  return list;
}

}  // namespace xla_dev::jax
