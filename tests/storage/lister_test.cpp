#include "storage/lister.h"

#include <algorithm>
#include <mutex>
#include <random>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "support/base/results.h"
#include "support/storage/memory_store.h"
#include "support/storage/stores.h"

namespace lowtide {
namespace {

using testing::ElementsAre;
using Names = std::vector<std::string>;

std::string Name(const ObjectInfo& entry) { return entry.key + "@" + entry.version_id; }

// Notes where each range starts.
class Watcher final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  Result<ListPage> List(const ListRequest& request) override {
    if (denies && denies(request)) return Fail(ErrorKind::kDenied, "{}: denied", request.prefix);
    const std::scoped_lock lock(mutex_);
    starts.insert(request.start_after);
    return inner().List(request);
  }

  std::function<bool(const ListRequest&)> denies;
  std::set<std::string> starts;

 private:
  std::mutex mutex_;
};

class ListerTest : public testing::Test {
 protected:
  static constexpr int kPage = 10;

  ListerTest() { store_->SetPageSize(kPage); }

  Result<ListSummary> List(const ListOptions& options, const std::string& prefix = {}) {
    return ListAll(watcher_, prefix, options, [&](ListBatch& batch) -> Result<> {
      const std::scoped_lock lock(mutex_);
      batches_.push_back(std::move(batch));
      return {};
    });
  }

  Names Listed() {
    std::ranges::stable_sort(batches_, {}, [](const ListBatch& b) { return b.entries.at(0).key; });
    Names names;
    for (const ListBatch& batch : batches_) {
      for (const ObjectInfo& entry : batch.entries) names.push_back(Name(entry));
    }
    return names;
  }

  Names Stored() const {
    Names names;
    for (const ObjectInfo& entry : store_->Versions()) names.push_back(Name(entry));
    return names;
  }

  FakeClock clock_{TimePoint()};
  std::shared_ptr<MemoryStore> store_ = std::make_shared<MemoryStore>(clock_, Versioning::kEnabled);
  Watcher watcher_{store_};
  std::mutex mutex_;
  std::vector<ListBatch> batches_;
};

std::string MakeKey(std::string_view shape, int i, std::mt19937& random) {
  const auto word = [&](const Names& letters, int length) {
    std::string text;
    while (length-- > 0) text += letters[random() % letters.size()];
    return text;
  };
  if (shape == "hex") return fmt::format("results/{:08x}.csv", random());
  if (shape == "counted") return fmt::format("logs/part-{:07}", i);
  if (shape == "nested") {
    return fmt::format("lake/t{:02}/day={:03}/{:08x}", random() % (1 + (random() % 12)),
                       random() % 30, random());
  }
  if (shape == "scripts")
    return word({"é", "ж", "語", "日", "한", "힣", "😀", "\U0010FFFD", "ा"}, 5);
  return word({"a", "z", "Z", "0", "9", "/", " ", "+", "%", "\x01", "~", "-", "_"}, 1 + (i % 6));
}

class ListerShapes : public ListerTest, public testing::WithParamInterface<const char*> {};

TEST_P(ListerShapes, WhatIsLeftAfterEnoughHoldsEveryOtherEntryOnce) {
  std::mt19937 random(11);
  for (int i = 0; i < 400; ++i) {
    const std::string key = MakeKey(GetParam(), i, random);
    for (int versions = i % 50 == 0 ? 3 * kPage : 1; versions > 0; --versions)
      store_->Seed(key, "");
  }
  int calls = 0;
  for (std::vector<KeySpan> left = {{}}; !left.empty(); ++calls) {
    left = Must(List({.versions = true, .threads = 3, .spans = left, .enough = 5 * kPage})).rest;
  }
  EXPECT_EQ(Listed(), Stored());
  EXPECT_GT(calls, 3);
}

TEST_P(ListerShapes, DeliversEachEntryOnceWithWholeKeysInFewRequests) {
  std::mt19937 random(7);
  for (int i = 0; i < 2000; ++i) {
    const std::string key = MakeKey(GetParam(), i, random);
    for (int n = i % 97 == 0 ? 25 : 1 + (i % 4 / 3); n > 0; --n) store_->Seed(key, "x");
    if (i % 7 == 0) store_->Remove(key);
  }
  const ListSummary summary = Must(List({.versions = true}));
  EXPECT_EQ(Listed(), Stored());
  EXPECT_EQ(summary.entries, std::ssize(Stored()));
  std::string previous;
  for (const ListBatch& batch : batches_) {
    EXPECT_TRUE(batch.entries.front().is_latest);
    EXPECT_GE(batch.after, previous);
    EXPECT_LT(batch.after, batch.entries.front().key);
    previous = batch.entries.back().key;
  }
  EXPECT_LE(store_->requests().list, (summary.entries * 14 / 10 / kPage) + 2 + 64);
  EXPECT_GT(watcher_.starts.size(), 8);
  for (const std::string& start : watcher_.starts) {
    if (!start.contains('\x01')) EXPECT_EQ(Printable(start), start) << "S3 takes only UTF-8";
  }
}

INSTANTIATE_TEST_SUITE_P(, ListerShapes,
                         testing::Values("hex", "counted", "nested", "scripts", "odd"));

TEST_F(ListerTest, APageCostsOneRequest) {
  for (int i = 0; i < kPage; ++i) store_->Seed(fmt::format("t/{}", i), "x");
  store_->Seed("t2/x", "x");
  EXPECT_EQ(Must(List({}, "t/")).entries, kPage);
  EXPECT_EQ(store_->requests().total(), 1);
}

TEST_F(ListerTest, ASerialScopeListsInOrderAndReportsProgress) {
  for (int i = 0; i < 200; ++i) store_->Seed(fmt::format("{:03}", i), "x");
  const SerialScope serial;
  std::string status;
  Must(List({.progress = [&](std::string_view text) { status = text; }}));
  EXPECT_EQ(store_->requests().list, 20);
  EXPECT_EQ(status, "listed 200 objects");
}

TEST_F(ListerTest, AKeyWithVeryManyVersionsComesInLinkedBatches) {
  store_->SetPageSize(kMaxKeysPerRequest);
  for (size_t i = 0; i < kMaxVersionsHeld + 1500; ++i) store_->Seed("hot", "");
  store_->Seed("last", "");
  Must(List({.versions = true}));
  ASSERT_EQ(Listed(), Stored());
  EXPECT_TRUE(batches_.at(0).continues);
  EXPECT_FALSE(batches_.at(0).newer);
  EXPECT_FALSE(batches_.at(1).continues);
  EXPECT_EQ(Name(batches_[1].newer.value_or(ObjectInfo())), Name(batches_[0].entries.back()));
}

TEST_F(ListerTest, AFailedPageOrSinkFailsTheListing) {
  for (int i = 0; i < 900; ++i) store_->Seed(fmt::format("{:03}", i), "x");
  std::atomic<int> calls = 0;
  store_->BeforeEachCall([&](const Call&) -> Result<> {
    if (++calls == 50) return Fail(ErrorKind::kIo, "page lost");
    return {};
  });
  EXPECT_TRUE(IsError(List({.allow_gaps = true}), ErrorKind::kIo, "page lost"));
  const auto refuse = [](ListBatch&) -> Result<> { return Fail(ErrorKind::kDenied, "sink"); };
  EXPECT_TRUE(
      IsError(ListAll(*store_, "", {.allow_gaps = true}, refuse), ErrorKind::kDenied, "sink"));
}

TEST_F(ListerTest, ADeniedPrefixIsAGapAndTheRestIsListed) {
  for (const char* key : {"a/1", "b/open/1", "b/secret/1", "b/top", "top"}) store_->Seed(key, "x");
  // As a policy does that hides b/secret/: whatever could reveal its keys is denied.
  watcher_.denies = [](const ListRequest& request) {
    return request.prefix.starts_with("b/secret/") ||
           (!request.delimited && std::string_view("b/secret/").starts_with(request.prefix));
  };
  EXPECT_TRUE(IsError(List({}), ErrorKind::kDenied));
  const ListSummary summary = Must(List({.allow_gaps = true}));
  EXPECT_THAT(Listed(), ElementsAre("a/1@", "b/open/1@", "b/top@", "top@"));
  for (const ListBatch& batch : batches_) {
    EXPECT_THAT(batch.after, testing::AnyOf("a/", "b/open/", "b/top", "top"));
  }
  ASSERT_EQ(summary.gaps.size(), 1);
  EXPECT_EQ(summary.gaps[0].prefix, "b/secret/");
  EXPECT_TRUE(IsError(List({.allow_gaps = true}, "b/secret/"), ErrorKind::kDenied));
}

TEST_F(ListerTest, ADenialHalfWayIsAGapAndRepeatsNothing) {
  for (int i = 0; i < 15; ++i) store_->Seed(fmt::format("t/{:02}", i), "x");
  watcher_.denies = [](const ListRequest& request) { return request.cursor.has_value(); };
  EXPECT_EQ(Must(List({.allow_gaps = true})).gaps.size(), 1);
  EXPECT_EQ(Listed().size(), kPage);
}

TEST_F(ListerTest, UploadsAreSizedAcrossPagesUnlessTheyEndMeanwhile) {
  for (int i = 0; i < 12; ++i)
    store_->SeedUpload(fmt::format("t/{:02}", i), std::vector<int64_t>(25, 4));
  store_->BeforeEachCall(FailCalls(Operation::kListParts, "t/03", ErrorKind::kNotFound));
  const std::vector<Upload> uploads = Must(ListAllUploads(*store_, "t/"));
  EXPECT_EQ(uploads.size(), 11);
  EXPECT_THAT(uploads, testing::Each(testing::Field(&Upload::size, 100)));
}

}  // namespace
}  // namespace lowtide
