#include "codec/gzip.h"

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <stdexcept>

#define ZLIB_CONST
#include <isa-l/igzip_lib.h>
#include <zlib.h>

namespace lowtide {
namespace {

constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr int kRawWindow = -MAX_WBITS;

z_stream StreamOver(std::string_view bytes) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  return stream;
}

void AimAt(z_stream& stream, std::string& out) {
  stream.next_out = reinterpret_cast<Bytef*>(out.data()) + stream.total_out;
  stream.avail_out = static_cast<uInt>(out.size() - stream.total_out);
}

Result<std::string> Decompress(std::string_view bytes, size_t max_size, int window) {
  z_stream stream = StreamOver(bytes);
  if (inflateInit2(&stream, window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  std::string out;
  int status = Z_OK;
  while (status == Z_OK && stream.total_out <= max_size) {
    out.resize(std::min(max_size + 1, std::max(out.size() * 2, (bytes.size() * 8) + 1024)));
    AimAt(stream, out);
    status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_OK && stream.avail_out > 0) break;
  }
  if (stream.total_out > max_size) {
    return Fail(ErrorKind::kCorrupt, "compressed data grows past {} bytes", max_size);
  }
  if (status != Z_STREAM_END) {
    return Fail(ErrorKind::kCorrupt, "compressed data is damaged: {}",
                stream.msg != nullptr ? stream.msg : "it is cut short");
  }
  out.resize(stream.total_out);
  return out;
}

struct Deflater {
  isal_zstream stream;
  std::array<uint8_t, ISAL_DEF_LVL1_DEFAULT> tables;
};

}  // namespace

// ISA-L deflates several times as fast as zlib does at its lowest level.
std::string Gzip(std::string_view bytes) {
  // Bytes that do not shrink are stored as they are, at five more for each block.
  std::string out(bytes.size() + (bytes.size() / 256) + 1024, '\0');
  const auto deflater = std::make_unique_for_overwrite<Deflater>();
  isal_zstream& stream = deflater->stream;
  isal_deflate_stateless_init(&stream);
  stream.gzip_flag = IGZIP_GZIP;
  stream.end_of_stream = 1;
  stream.level = 1;
  stream.level_buf = deflater->tables.data();
  stream.level_buf_size = deflater->tables.size();
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it only reads.
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uint32_t>(bytes.size());
  stream.next_out = reinterpret_cast<uint8_t*>(out.data());
  stream.avail_out = static_cast<uint32_t>(out.size());
  if (isal_deflate_stateless(&stream) != COMP_OK) throw std::runtime_error("cannot compress data");
  out.resize(stream.total_out);
  return out;
}

Result<std::string> Gunzip(std::string_view bytes, size_t max_size) {
  return Decompress(bytes, max_size, kGzipWindow);
}

Result<std::string> Inflate(std::string_view bytes, size_t max_size) {
  return Decompress(bytes, max_size, kRawWindow);
}

}  // namespace lowtide
