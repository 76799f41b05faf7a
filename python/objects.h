// Python's objects to C++ values and back. Only the stable ABI is used, so that one module serves
// every CPython from 3.10 on.

#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <Python.h>

namespace lowtide::python {

/// Thrown when Python's error indicator is set.
struct Raised {};

using Object = std::unique_ptr<PyObject, decltype([](PyObject* object) { Py_DecRef(object); })>;

/// Takes over the new reference that a call of the C API returned.
inline Object Own(PyObject* object) {
  if (object == nullptr) throw Raised();
  return Object(object);
}

inline Object None() { return Own(Py_NewRef(Py_None)); }

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() { PyEval_RestoreThread(thread_); }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

class WithGil {
 public:
  WithGil() = default;
  WithGil(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_Ensure();
};

template <typename Work>
auto Unlocked(const Work& work) {
  const WithoutGil released;
  return work();
}

inline Object Bytes(const std::string& bytes) {
  return Own(PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)));
}

/// Keys in a bucket, and so messages, need not be UTF-8.
inline Object Str(const std::string& text) {
  return Own(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

inline Object List(const std::vector<std::string>& items, Object (*convert)(const std::string&)) {
  Object list = Own(PyList_New(0));
  for (const std::string& item : items) {
    if (PyList_Append(list.get(), convert(item).get()) != 0) throw Raised();
  }
  return list;
}

/// Of a str or of bytes.
inline std::string String(PyObject* object) {
  const char* data = nullptr;
  Py_ssize_t size = 0;
  if (PyArg_Parse(object, "s#", &data, &size) == 0) throw Raised();
  return {data, static_cast<size_t>(size)};
}

inline std::vector<std::string> Strings(PyObject* iterable) {
  const Object list = Own(PySequence_List(iterable));
  std::vector<std::string> strings(PyList_Size(list.get()));
  for (Py_ssize_t i = 0; std::string& each : strings)
    each = String(PyList_GetItem(list.get(), i++));
  return strings;
}

/// A capsule that owns `value`. `name` must outlive it.
template <typename T>
Object Capsule(const char* name, std::unique_ptr<T> value) {
  Object capsule = Own(PyCapsule_New(value.get(), name, [](PyObject* self) {
    const std::unique_ptr<T> owned(
        static_cast<T*>(PyCapsule_GetPointer(self, PyCapsule_GetName(self))));
    if constexpr (requires { owned->release; }) {
      if (owned->release != nullptr) owned->release(owned.get());
    }
  }));
  std::ignore = value.release();
  return capsule;
}

template <typename T>
T& Inside(PyObject* capsule, const char* name) {
  void* value = PyCapsule_GetPointer(capsule, name);
  if (value == nullptr) throw Raised();
  return *static_cast<T*>(value);
}

}  // namespace lowtide::python
