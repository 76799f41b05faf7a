#include "hudi/table/commit/renewed_lock.h"

#include <algorithm>

#include "base/setting.h"
#include "base/units.h"
#include "hudi/table/commit/ticker.h"

namespace lowtide {
namespace {

// With less time left than this, an attempt at a write first renews the lease.
constexpr Duration kAmpleTime = std::chrono::seconds(10);

}  // namespace

RenewedLock::RenewedLock(std::string table_uri, Clock& clock, Duration renew_every)
    : clock_(clock), table_uri_(std::move(table_uri)), renew_every_(renew_every) {}

RenewedLock::~RenewedLock() = default;

Result<> RenewedLock::Take(Duration wait) {
  const TimePoint deadline = clock_.Now() + wait;
  std::string holder = "another writer";
  bool said = false;
  for (Duration pause(100); !LT_TRY(TryTake(holder));
       pause = std::min<Duration>(pause * 2, std::chrono::seconds(2))) {
    if (clock_.Now() >= deadline) {
      return Fail(ErrorKind::kRefused,
                  "{}: {} still holds the table's lock after {}; try later, or give a longer {}",
                  table_uri_, holder, FormatDuration(wait), Setting::kWait);
    }
    if (!said && pause > std::chrono::seconds(1)) {
      said = true;
      clock_.SayWhyWaiting(fmt::format("Waiting up to {} for the lock on {}, which {} holds.",
                                       FormatDuration(wait), table_uri_, holder));
    }
    clock_.Sleep(pause);
  }
  renewals_ = std::make_unique<Ticker>(renew_every_, [this] {
    const std::scoped_lock guard(mutex_);
    std::ignore = Renew();  // CheckLease reports a lease that this could not keep.
  });
  return {};
}

Result<> RenewedLock::Lost() const {
  return Fail(ErrorKind::kConflict,
              "{}: lost the table's lock, and stopped; run the command again to finish",
              table_uri_);
}

Result<> RenewedLock::Renew() {
  // Once a lease has run out, others may act as if we had stopped.
  if (clock_.Now() >= valid_until_.load()) held_ = false;
  if (!held_) return Lost();
  const Result<> extended = Extend();
  if (FailedWith(extended, ErrorKind::kConflict)) held_ = false;
  return extended;
}

Duration RenewedLock::TimeLeft() const {
  return held_ ? valid_until_.load() - kLeaseMargin - clock_.Now() : Duration(0);
}

Result<> RenewedLock::CheckLease() {
  if (TimeLeft() > kAmpleTime) return {};
  const std::scoped_lock guard(mutex_);
  if (TimeLeft() <= kAmpleTime) std::ignore = Renew();
  if (TimeLeft() > Duration(0)) return {};
  held_ = false;
  return Lost();
}

Result<> RenewedLock::Confirm() {
  {
    const std::scoped_lock guard(mutex_);
    if (!held_) return Lost();
    if (!LT_TRY(IsStillOurs())) held_ = false;
  }
  return CheckLease();
}

void RenewedLock::Release() {
  renewals_.reset();
  const std::scoped_lock guard(mutex_);
  if (held_) std::ignore = GiveUp();
  held_ = false;
}

}  // namespace lowtide
