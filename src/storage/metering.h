#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "cost/requests.h"
#include "storage/object_store.h"

namespace lowtide {

/// What a command has asked of its stores. Thread-safe.
class Ledger {
 public:
  void Add(const RequestCounts& requests, int64_t bytes_read = 0);
  RequestCounts requests() const;
  /// Of objects' contents. Listings are not included.
  int64_t bytes_read() const;

 private:
  mutable std::mutex mutex_;
  RequestCounts requests_;
  int64_t bytes_read_ = 0;
};

/// Enters every call in `ledger`, whether it succeeds or not.
std::shared_ptr<ObjectStore> Metered(std::shared_ptr<ObjectStore> store,
                                     std::shared_ptr<Ledger> ledger);

}  // namespace lowtide
