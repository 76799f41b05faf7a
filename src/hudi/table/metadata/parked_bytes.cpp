#include "hudi/table/metadata/parked_bytes.h"

#include <atomic>
#include <mutex>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <fcntl.h>

#include "base/units.h"
#include "hudi/table/write/scratch_file.h"

namespace lowtide {
namespace {

constexpr int64_t kParkedInMemory = 32 * kMiB;

std::atomic<int64_t> parked_in_memory = 0;

struct ParkingFile {
  ScratchFile file;
  std::shared_ptr<arrow::io::RandomAccessFile> reader;
};

}  // namespace

struct ParkedBytes::Place {
  Place() = default;
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() {
    parked_in_memory -= std::ssize(held);
    if (!parking) return;
    // A file system that cannot do this frees the space with the last place.
    std::ignore = fallocate(parking->file.descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                            offset, size);
  }

  std::string held;
  std::shared_ptr<ParkingFile> parking;  // Null if the bytes are held.
  int64_t offset = 0;
  int64_t size = 0;
};

Result<ParkedBytes> ParkedBytes::Of(std::string bytes) {
  static std::mutex mutex;
  static std::weak_ptr<ParkingFile> in_use;
  ParkedBytes parked;
  if (bytes.empty()) return parked;
  const auto place = std::make_shared<Place>();
  parked.place_ = place;
  place->size = std::ssize(bytes);
  const std::scoped_lock lock(mutex);
  if (parked_in_memory + place->size <= kParkedInMemory) {
    parked_in_memory += place->size;
    place->held = std::move(bytes);
    return parked;
  }
  std::shared_ptr<ParkingFile> parking = in_use.lock();
  if (!parking) {
    parking = std::make_shared<ParkingFile>(LT_TRY(ScratchFile::Create()));
    parking->reader = LT_TRY(parking->file.Reader());
  }
  // After a failed write, the file's offsets are unknown.
  in_use.reset();
  place->offset = LT_TRY(parking->file.Append(bytes));
  in_use = place->parking = parking;
  return parked;
}

int64_t ParkedBytes::size() const { return place_ ? place_->size : 0; }

Result<std::string> ParkedBytes::Read() const {
  if (!place_) return "";
  if (!place_->parking) return place_->held;
  std::string bytes(place_->size, '\0');
  const int64_t read =
      LT_ARROW(place_->parking->reader->ReadAt(place_->offset, place_->size, bytes.data()));
  if (read != place_->size) return Fail(ErrorKind::kIo, "a scratch file is cut short");
  return bytes;
}

int64_t TotalSize(std::span<const ParkedBytes> pieces) {
  int64_t size = 0;
  for (const ParkedBytes& piece : pieces) size += piece.size();
  return size;
}

Result<std::string> JoinPieces(std::span<const ParkedBytes> pieces) {
  std::string bytes;
  bytes.reserve(TotalSize(pieces));
  for (const ParkedBytes& piece : pieces) bytes += LT_TRY(piece.Read());
  return bytes;
}

Result<> WithMapped(std::span<const ParkedBytes> pieces,
                    const std::function<Result<>(std::string_view)>& use) {
  ScratchFile file = LT_TRY(ScratchFile::Create());
  for (const ParkedBytes& piece : pieces) LT_TRY(file.Append(LT_TRY(piece.Read())));
  return use(std::string_view(*LT_TRY(file.Map())));
}

}  // namespace lowtide
