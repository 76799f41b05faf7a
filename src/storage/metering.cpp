#include "storage/metering.h"

#include <utility>

#include "storage/forwarding_store.h"

namespace lowtide {
namespace {

class MeteredStore final : public ForwardingStore {
 public:
  MeteredStore(std::shared_ptr<ObjectStore> store, std::shared_ptr<Ledger> ledger)
      : ForwardingStore(std::move(store)), ledger_(std::move(ledger)) {}

  Result<Object> Get(const std::string& key, const GetOptions& options) override {
    Result<Object> object = ForwardingStore::Get(key, options);
    if (object) ledger_->Add({}, std::ssize(object->bytes));
    return object;
  }

 protected:
  Result<> Around(const Call& call, const Send& send) override {
    ledger_->Add(call.billed());
    return send();
  }

 private:
  std::shared_ptr<Ledger> ledger_;
};

}  // namespace

void Ledger::Add(const RequestCounts& requests, int64_t bytes_read) {
  const std::scoped_lock lock(mutex_);
  requests_ += requests;
  bytes_read_ += bytes_read;
}

RequestCounts Ledger::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

int64_t Ledger::bytes_read() const {
  const std::scoped_lock lock(mutex_);
  return bytes_read_;
}

std::shared_ptr<ObjectStore> Metered(std::shared_ptr<ObjectStore> store,
                                     std::shared_ptr<Ledger> ledger) {
  return std::make_shared<MeteredStore>(std::move(store), std::move(ledger));
}

}  // namespace lowtide
