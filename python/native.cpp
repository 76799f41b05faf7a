// lowtide._native: the public C++ interface, call for call. The package's Python is the friendly
// part.

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <arrow/c/abi.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "api/lowtide.h"

namespace {

namespace api = lowtide::api;
namespace nb = nanobind;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

constexpr const char* kStreamCapsule = "arrow_array_stream";
constexpr const char* kSchemaCapsule = "arrow_schema";

// Python runs signal handlers only on its main thread, between its own instructions. When another
// library reads our stream on that thread, we must look for Ctrl-C ourselves.
bool MainThreadIsInterrupted() {
  if (gettid() != getpid() || !nb::is_alive()) return false;
  const nb::gil_scoped_acquire gil;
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

struct Control {
  std::shared_ptr<Shared> shared = std::make_shared<Shared>();

  api::Hooks hooks() const {
    return {.progress =
                [shared = shared](const std::string& status) {
                  const std::scoped_lock lock(shared->mutex);
                  shared->status = status;
                },
            .stopped = [shared = shared] { return shared->stopped || MainThreadIsInterrupted(); }};
  }
};

nb::bytes Bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }
std::string Text(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Keys in a bucket, and so messages, need not be UTF-8.
nb::object Decoded(const std::string& text) {
  return Bytes(text).attr("decode")("utf-8", "replace");
}

template <typename Exported, typename Export>
nb::capsule Capsule(const char* name, const Export& fill) {
  auto exported = std::make_unique<Exported>();
  {
    const nb::gil_scoped_release released;
    fill(exported.get());
  }
  return nb::capsule(exported.release(), name, [](void* pointer) noexcept {
    const std::unique_ptr<Exported> owned(static_cast<Exported*>(pointer));
    if (owned->release != nullptr) owned->release(owned.get());
  });
}

template <typename Source>
nb::capsule SchemaOf(const Source& source) {
  return Capsule<ArrowSchema>(kSchemaCapsule, [&](ArrowSchema* out) { source.ExportSchema(out); });
}

std::vector<std::string> RunStage(nb::handle stage, const std::vector<std::string>& tasks) {
  const nb::gil_scoped_acquire gil;
  try {
    nb::list given;
    for (const std::string& task : tasks) given.append(Bytes(task));
    std::vector<std::string> answers;
    for (const nb::handle answer : stage(given))
      answers.push_back(Text(nb::cast<nb::bytes>(answer)));
    return answers;
  } catch (const nb::python_error& error) {
    throw std::runtime_error(nb::str(error.value()).c_str());
  }
}

nb::tuple Run(const std::string& command, const api::Arguments& arguments, const Control& control,
              nb::handle rows, nb::handle stage, size_t slots, int64_t driver_keys) {
  api::RunOptions options{.hooks = control.hooks()};
  ArrowArrayStream taken{};
  if (!rows.is_none()) {
    if (PyCapsule_IsValid(rows.ptr(), kStreamCapsule) == 0) {
      throw api::Error(api::Status::kUsage, "rows: its __arrow_c_stream__ gave no Arrow stream");
    }
    auto* stream = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(rows.ptr(), kStreamCapsule));
    taken = *stream;
    stream->release = nullptr;
    options.rows = &taken;
  }
  if (!stage.is_none()) {
    options.workers = {[stage](const auto& tasks) { return RunStage(stage, tasks); }, slots,
                       driver_keys};
  }
  api::Answer answer;
  {
    const nb::gil_scoped_release released;
    answer = api::Run(command, arguments, options);
  }
  return nb::make_tuple(static_cast<int>(answer.status), Bytes(answer.json), Decoded(answer.text),
                        Decoded(answer.error));
}

nb::bytes RunTask(const nb::bytes& task, const std::string& journal_folder) {
  const std::string given = Text(task);
  std::string answer;
  {
    const nb::gil_scoped_release released;
    answer = api::RunTask(given, journal_folder);
  }
  return Bytes(answer);
}

void TranslateError(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const api::Error& error) {
    const nb::object raised =
        nb::module_::import_("lowtide.errors")
            .attr("error_for")(static_cast<int>(error.status()), Decoded(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  // A stream that another library holds can outlive the interpreter's clean-up.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(TranslateError);
  module.def("run", Run, nb::arg("command"), nb::arg("arguments"), nb::arg("control"),
             nb::arg("rows").none(), nb::arg("stage").none(), nb::arg("slots"),
             nb::arg("driver_keys"));
  module.def("run_task", RunTask);
  module.def("version", api::Version);

  nb::class_<Control>(module, "Control")
      .def(nb::init<>())
      .def("set_stopped", [](Control& control, bool stopped) { control.shared->stopped = stopped; })
      .def("take_status", [](Control& control) {
        const std::scoped_lock lock(control.shared->mutex);
        return Decoded(std::exchange(control.shared->status, {}));
      });

  nb::class_<api::Scan>(module, "Scan")

      .def("stream",
           [](const api::Scan& scan) {
             return Capsule<ArrowArrayStream>(
                 kStreamCapsule, [&](ArrowArrayStream* out) { scan.ExportStream(out); });
           })
      .def("raise_if_failed", &api::Scan::ThrowIfFailed);

  nb::class_<api::Snapshot>(module, "Snapshot")
      .def(
          "__init__",
          [](api::Snapshot* self, const api::Arguments& arguments, const Control& control) {
            new (self) api::Snapshot(arguments, control.hooks());
          },
          WithoutGil())
      .def(
          "plan",
          [](const api::Snapshot& snapshot, const std::string& where,
             const std::vector<std::string>& columns,
             int64_t limit) { return snapshot.Plan({where, columns, limit}); },
          WithoutGil())
      .def("query_for",
           [](const api::Snapshot& snapshot, const nb::bytes& filter) {
             const api::Snapshot::Query query = snapshot.QueryFor(Text(filter));
             return nb::make_tuple(query.where, query.columns);
           })
      .def("schema", SchemaOf<api::Snapshot>)
      .def("requests", &api::Snapshot::RequestsJson);
}
