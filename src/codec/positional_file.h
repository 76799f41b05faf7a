#pragma once

#include <algorithm>
#include <memory>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/future.h>

namespace lowtide {

/// A file for Arrow's Parquet reader, which reads by position only. Every kind of read comes to
/// ReadRange, on the caller's thread.
class PositionalFile : public arrow::io::RandomAccessFile {
 public:
  using BufferPtr = std::shared_ptr<arrow::Buffer>;

  explicit PositionalFile(int64_t size) : size_(size) {}

  arrow::Result<BufferPtr> ReadAt(int64_t offset, int64_t length) final {
    return ReadRange(offset, length);
  }
  arrow::Result<BufferPtr> ReadAt(int64_t offset, int64_t length, bool /*short*/) final {
    return ReadRange(offset, length);
  }
  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t length, void* out) final {
    ARROW_ASSIGN_OR_RAISE(const BufferPtr bytes, ReadRange(offset, length));
    std::copy_n(bytes->data(), bytes->size(), static_cast<uint8_t*>(out));
    return bytes->size();
  }
  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t length, bool /*short*/, void* out) final {
    return ReadAt(offset, length, out);
  }
  arrow::Future<BufferPtr> ReadAsync(const arrow::io::IOContext& /*context*/, int64_t offset,
                                     int64_t length) final {
    return arrow::Future<BufferPtr>::MakeFinished(ReadRange(offset, length));
  }
  arrow::Future<BufferPtr> ReadAsync(const arrow::io::IOContext& context, int64_t offset,
                                     int64_t length, bool /*short*/) final {
    return ReadAsync(context, offset, length);
  }
  arrow::Result<int64_t> GetSize() final { return size_; }

  arrow::Result<BufferPtr> Read(int64_t) final { return NoCursor(); }
  arrow::Result<int64_t> Read(int64_t, void*) final { return NoCursor(); }
  arrow::Status Seek(int64_t) final { return NoCursor(); }
  arrow::Result<int64_t> Tell() const final { return NoCursor(); }
  arrow::Status Close() final { return arrow::Status::OK(); }
  bool closed() const final { return false; }

 protected:
  virtual arrow::Result<BufferPtr> ReadRange(int64_t offset, int64_t length) = 0;
  int64_t size() const { return size_; }

 private:
  static arrow::Status NoCursor() { return arrow::Status::NotImplemented("no cursor"); }

  int64_t size_;
};

}  // namespace lowtide
