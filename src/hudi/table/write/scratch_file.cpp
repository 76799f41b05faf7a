#include "hudi/table/write/scratch_file.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <arrow/util/compression.h>
#include <unistd.h>

#include "codec/arrow_result.h"

namespace lowtide {
namespace {

std::filesystem::path ScratchFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

std::unexpected<Error> CannotWrite(std::string_view cause) {
  return Fail(ErrorKind::kIo,
              "cannot write a scratch file in {}: {}. Free space there or set TMPDIR",
              ScratchFolder().string(), cause);
}

}  // namespace

Result<ScratchFile> ScratchFile::Create() {
  std::string path = ScratchFolder() / "lowtide-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) return CannotWrite(std::generic_category().message(errno));
  unlink(path.c_str());
  ScratchFile file;
  file.out_ = LT_TRY(FromArrow(arrow::io::FileOutputStream::Open(descriptor)));
  return file;
}

Result<int64_t> ScratchFile::Append(std::string_view bytes) {
  const arrow::Status status = out_->Write(bytes);
  if (!status.ok()) return CannotWrite(status.ToString());
  return std::exchange(size_, size_ + std::ssize(bytes));
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> ScratchFile::Reader() const {
  return LT_TRY(FromArrow(arrow::io::ReadableFile::Open(dup(out_->file_descriptor()))));
}

int ScratchFile::descriptor() const { return out_->file_descriptor(); }

Result<std::shared_ptr<arrow::Buffer>> PackRows(const arrow::RecordBatch& rows) {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.codec = LT_ARROW(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
  options.use_threads = false;
  return FromArrow(arrow::ipc::SerializeRecordBatch(rows, options));
}

Result<BatchPtr> UnpackRows(const SchemaPtr& schema, std::shared_ptr<arrow::Buffer> bytes) {
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  const arrow::ipc::DictionaryMemo no_dictionaries;
  arrow::io::BufferReader reader(std::move(bytes));
  return FromArrow(arrow::ipc::ReadRecordBatch(schema, &no_dictionaries, options, &reader));
}

}  // namespace lowtide
