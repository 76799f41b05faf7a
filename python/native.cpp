// lowtide._native: the public C++ interface, call for call. lowtide/_native.pyi has the signatures,
// and the package's Python is the friendly part.

#include <array>
#include <atomic>
#include <mutex>
#include <stdexcept>

#include <arrow/c/abi.h>
#include <unistd.h>

#include "api/lowtide.h"
#include "objects.h"

namespace lowtide::python {
namespace {

constexpr const char* kStream = "arrow_array_stream";
constexpr const char* kSchema = "arrow_schema";
constexpr const char* kControl = "lowtide.Control";
constexpr const char* kSnapshot = "lowtide.Snapshot";
constexpr const char* kScan = "lowtide.Scan";

// Python runs signal handlers only on its main thread, between its own instructions. When another
// library reads our stream on that thread, we must look for Ctrl-C ourselves.
bool MainThreadIsInterrupted() {
  if (gettid() != getpid() || Py_IsInitialized() == 0) return false;
  const WithGil gil;
  if (PyOS_InterruptOccurred() == 0) return false;
  PyErr_SetInterrupt();  // Looking has cleared it.
  return true;
}

/// What Python's waiting thread and the working threads share.
struct Shared {
  std::atomic<bool> stopped = false;
  std::mutex mutex;
  std::string status;
};
using Control = std::shared_ptr<Shared>;

api::Hooks HooksOf(PyObject* control) {
  const Control& shared = Inside<Control>(control, kControl);
  return {.progress =
              [shared](const std::string& status) {
                const std::scoped_lock lock(shared->mutex);
                shared->status = status;
              },
          .stopped = [shared] { return shared->stopped || MainThreadIsInterrupted(); }};
}

api::Arguments ArgumentsOf(PyObject* dict) {
  api::Arguments arguments;
  PyObject *name = nullptr, *values = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &name, &values) != 0;) {
    arguments[String(name)] = Strings(values);
  }
  return arguments;
}

std::vector<std::string> RunStage(PyObject* stage, const std::vector<std::string>& tasks) {
  const WithGil gil;
  try {
    return Strings(
        Own(PyObject_CallFunctionObjArgs(stage, List(tasks, Bytes).get(), nullptr)).get());
  } catch (const Raised&) {
    PyObject *type = nullptr, *value = nullptr, *trace = nullptr;
    PyErr_Fetch(&type, &value, &trace);
    const std::array held{Object(type), Object(value), Object(trace)};
    const Object text = Own(PyObject_Str(value));
    throw std::runtime_error(
        String(Own(PyUnicode_AsEncodedString(text.get(), "utf-8", "replace")).get()));
  }
}

Object NewControl() {
  return Capsule(kControl, std::make_unique<Control>(std::make_shared<Shared>()));
}

Object SetStopped(PyObject* control, PyObject* stopped) {
  Inside<Control>(control, kControl)->stopped = stopped == Py_True;
  return None();
}

Object TakeStatus(PyObject* control) {
  Shared& shared = *Inside<Control>(control, kControl);
  const std::scoped_lock lock(shared.mutex);
  return Str(std::exchange(shared.status, {}));
}

int64_t Integer(PyObject* number) {
  const int64_t value = PyLong_AsLongLong(number);
  if (PyErr_Occurred() != nullptr) throw Raised();
  return value;
}

Object Run(PyObject* command, PyObject* arguments, PyObject* control, PyObject* rows,
           PyObject* stage, PyObject* slots, PyObject* driver_keys) {
  const std::string name = String(command);
  const api::Arguments given = ArgumentsOf(arguments);
  api::RunOptions options{.hooks = HooksOf(control)};
  if (stage != Py_None) {
    options.workers = {[stage](const auto& tasks) { return RunStage(stage, tasks); },
                       static_cast<size_t>(Integer(slots)), Integer(driver_keys)};
  }
  ArrowArrayStream taken{};
  if (rows != Py_None) {
    if (PyCapsule_IsValid(rows, kStream) == 0) {
      throw api::Error(api::Status::kUsage, "rows: its __arrow_c_stream__ gave no Arrow stream");
    }
    auto& stream = Inside<ArrowArrayStream>(rows, kStream);
    taken = stream;
    stream.release = nullptr;
    options.rows = &taken;
  }
  const api::Answer answer = Unlocked([&] { return api::Run(name, given, options); });
  return Own(Py_BuildValue("iOOO", static_cast<int>(answer.status), Bytes(answer.json).get(),
                           Str(answer.text).get(), Str(answer.error).get()));
}

Object RunTask(PyObject* task, PyObject* journal_folder) {
  const std::string given = String(task), folder = String(journal_folder);
  return Bytes(Unlocked([&] { return api::RunTask(given, folder); }));
}

Object Version() { return Str(api::Version()); }

Object OpenSnapshot(PyObject* arguments, PyObject* control) {
  const api::Arguments given = ArgumentsOf(arguments);
  const api::Hooks hooks = HooksOf(control);
  return Capsule(kSnapshot,
                 Unlocked([&] { return std::make_unique<api::Snapshot>(given, hooks); }));
}

Object Plan(PyObject* snapshot, PyObject* where, PyObject* columns, PyObject* limit) {
  const auto& table = Inside<api::Snapshot>(snapshot, kSnapshot);
  const api::Snapshot::Query query{String(where), Strings(columns), Integer(limit)};
  return Capsule(kScan, Unlocked([&] { return std::make_unique<api::Scan>(table.Plan(query)); }));
}

Object QueryFor(PyObject* snapshot, PyObject* filter) {
  const auto query = Inside<api::Snapshot>(snapshot, kSnapshot).QueryFor(String(filter));
  return Own(Py_BuildValue("OO", Str(query.where).get(), List(query.columns, Str).get()));
}

Object Requests(PyObject* snapshot) {
  return Str(Inside<api::Snapshot>(snapshot, kSnapshot).RequestsJson());
}

Object Schema(PyObject* snapshot) {
  const auto& table = Inside<api::Snapshot>(snapshot, kSnapshot);
  auto schema = std::make_unique<ArrowSchema>();
  Unlocked([&] { table.ExportSchema(schema.get()); });
  return Capsule(kSchema, std::move(schema));
}

Object Stream(PyObject* scan) {
  const auto& rows = Inside<api::Scan>(scan, kScan);
  auto stream = std::make_unique<ArrowArrayStream>();
  Unlocked([&] { rows.ExportStream(stream.get()); });
  return Capsule(kStream, std::move(stream));
}

Object RaiseIfFailed(PyObject* scan) {
  Inside<api::Scan>(scan, kScan).ThrowIfFailed();
  return None();
}

template <typename... Parameters>
Object Apply(Object (*function)(Parameters...), PyObject* tuple) {
  std::array<PyObject*, sizeof...(Parameters)> arguments{};
  for (Py_ssize_t i = 0; PyObject*& each : arguments) {
    each = PyTuple_GetItem(tuple, i++);
    if (each == nullptr) throw Raised();
  }
  try {
    return std::apply(function, arguments);
  } catch (const api::Error& error) {
    const Object raised =
        Own(PyObject_CallMethod(Own(PyImport_ImportModule("lowtide.errors")).get(), "error_for",
                                "iO", static_cast<int>(error.status()), Str(error.what()).get()));
    PyErr_SetObject(Own(PyObject_Type(raised.get())).get(), raised.get());
    throw Raised();
  }
}

template <auto Function>
PyMethodDef Method(const char* name) {
  const PyCFunction call = [](PyObject* /*module*/, PyObject* tuple) -> PyObject* {
    try {
      return Apply(Function, tuple).release();
    } catch (const Raised&) {
      return nullptr;
    } catch (const std::bad_alloc&) {
      return PyErr_NoMemory();
    } catch (const std::exception& error) {
      return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
    }
  };
  return {name, call, METH_VARARGS, nullptr};
}

PyObject* NewModule() {
  static std::array methods{Method<NewControl>("new_control"),
                            Method<SetStopped>("set_stopped"),
                            Method<TakeStatus>("take_status"),
                            Method<Run>("run"),
                            Method<RunTask>("run_task"),
                            Method<Version>("version"),
                            Method<OpenSnapshot>("open_snapshot"),
                            Method<Plan>("plan"),
                            Method<QueryFor>("query_for"),
                            Method<Requests>("requests"),
                            Method<Schema>("schema"),
                            Method<Stream>("stream"),
                            Method<RaiseIfFailed>("raise_if_failed"),
                            PyMethodDef{}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods.data()};
  return PyModuleDef_Init(&definition);
}

}  // namespace
}  // namespace lowtide::python

PyMODINIT_FUNC PyInit__native() { return lowtide::python::NewModule(); }
