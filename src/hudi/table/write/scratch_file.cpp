#include "hudi/table/write/scratch_file.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <system_error>

#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/util/io_util.h>
#include <sys/mman.h>
#include <unistd.h>

#include "codec/arrow_result.h"
#include "hudi/table/commit/ticker.h"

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

class MappedBytes final : public arrow::Buffer {
 public:
  MappedBytes(void* start, int64_t size)
      : arrow::Buffer(static_cast<const uint8_t*>(start), size), start_(start) {
    // Pages that have been read would otherwise count as this process's memory until the end.
    release_.emplace(Duration(20), [start, size] { madvise(start, size, MADV_DONTNEED); });
  }
  ~MappedBytes() override {
    release_.reset();
    munmap(start_, size());
  }

 private:
  void* start_;
  std::optional<Ticker> release_;
};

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
  if (const arrow::Status status = out_->Write(bytes); !status.ok()) {
    return CannotWrite(std::generic_category().message(arrow::internal::ErrnoFromStatus(status)));
  }
  return std::exchange(size_, size_ + std::ssize(bytes));
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> ScratchFile::Reader() const {
  return LT_TRY(FromArrow(arrow::io::ReadableFile::Open(dup(out_->file_descriptor()))));
}

int ScratchFile::descriptor() const { return out_->file_descriptor(); }

Result<std::shared_ptr<arrow::Buffer>> ScratchFile::Map() const {
  void* const start = mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor(), 0);
  if (start == MAP_FAILED) {
    return Fail(ErrorKind::kIo, "cannot read a scratch file in {}: {}", ScratchFolder().string(),
                std::generic_category().message(errno));
  }
  return std::make_shared<MappedBytes>(start, size_);
}

}  // namespace lowtide
