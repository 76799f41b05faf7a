#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace lowtide {

/// Bytes put aside for later. A process keeps 32 MiB of them in memory, and the rest in one scratch
/// file. Cheap to copy; thread-safe.
class ParkedBytes {
 public:
  static Result<ParkedBytes> Of(std::string bytes);

  int64_t size() const;
  bool empty() const { return size() == 0; }
  Result<std::string> Read() const;

 private:
  struct Place;
  std::shared_ptr<const Place> place_;
};

int64_t TotalSize(std::span<const ParkedBytes> pieces);
Result<std::string> JoinPieces(std::span<const ParkedBytes> pieces);

/// Calls `use` with all of `pieces` as one text that is mapped from a scratch file, so it can be
/// larger than memory.
Result<> WithMapped(std::span<const ParkedBytes> pieces,
                    const std::function<Result<>(std::string_view)>& use);

}  // namespace lowtide
