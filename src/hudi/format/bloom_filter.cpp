#include "hudi/format/bloom_filter.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <ranges>

#include "codec/bytes.h"
#include "codec/hashes.h"
#include "hudi/format/murmur_lanes.h"

namespace lowtide {
namespace {

constexpr int32_t kFilterVersion = -1;
constexpr uint8_t kMurmur = 1;
constexpr int32_t kMaxHashes = 1024;
constexpr int64_t kMaxKeys = 40'000'000;  // Keeps the count of bits within an int.

int64_t RowBytes(int32_t bits) { return (int64_t{bits} + 7) / 8; }

struct Shape {
  int32_t hashes = 0;
  int32_t bits = 0;
  bool operator==(const Shape&) const = default;
};

Result<Shape> ReadShape(ByteReader& reader) {
  const auto version = reader.Read<int32_t>();
  const auto hashes = reader.Read<int32_t>();
  const auto hash_type = reader.Read<uint8_t>();
  const auto bits = reader.Read<int32_t>();
  if (version != kFilterVersion || hash_type != kMurmur || hashes <= 0 || hashes > kMaxHashes ||
      bits <= 0) {
    return Fail(ErrorKind::kCorrupt, "a bloom filter has an unknown header");
  }
  return Shape{.hashes = hashes, .bits = bits};
}

}  // namespace

BloomFilter::BloomFilter(int64_t keys, double error_rate)
    : keys_per_row_(static_cast<int32_t>(std::clamp<int64_t>(keys, 1, kMaxKeys))) {
  constexpr double kLn2 = std::numbers::ln2;
  const double bits = std::ceil(keys_per_row_ * -std::log(error_rate) / (kLn2 * kLn2));
  hashes_ = static_cast<int32_t>(std::ceil(kLn2 * bits / keys_per_row_));
  // The formula understates the errors of a very short vector.
  bits_ = static_cast<int32_t>(std::clamp(bits, 1024.0, 2e9));
  rows_.emplace_back(RowBytes(bits_), '\0');
}

Result<BloomFilter> BloomFilter::Parse(std::string_view text) {
  const std::string bytes = LT_TRY(At("a bloom filter", DecodeBase64(text)));
  ByteReader reader(bytes);
  const Shape shape = LT_TRY(ReadShape(reader));
  BloomFilter filter;
  filter.hashes_ = shape.hashes;
  filter.bits_ = shape.bits;
  if (std::ssize(reader.rest()) == RowBytes(shape.bits)) {
    filter.rows_.emplace_back(reader.rest());
    return filter;
  }
  filter.keys_per_row_ = reader.Read<int32_t>();
  filter.keys_in_last_row_ = reader.Read<int32_t>();
  for (auto rows = reader.Read<int32_t>(); rows > 0; --rows) {
    if (LT_TRY(ReadShape(reader)) != shape) {
      return Fail(ErrorKind::kCorrupt, "the rows of a bloom filter differ in size");
    }
    filter.rows_.emplace_back(reader.Take(RowBytes(shape.bits)));
  }
  if (!reader.ok() || filter.rows_.empty() || !reader.rest().empty()) {
    return Fail(ErrorKind::kCorrupt, "a bloom filter does not have the length that it claims");
  }
  return filter;
}

void BloomFilter::Add(std::span<const std::string_view> keys) {
  char* const row = rows_.back().data();
  const auto bits = static_cast<uint32_t>(bits_);
  const uint64_t inverse = (UINT64_MAX / bits) + 1;  // Gives a remainder without dividing.
  HudiMurmurLanes lanes;
  for (const std::span<const std::string_view> some :
       std::views::chunk(keys, HudiMurmurLanes::kCount)) {
    lanes.Start(some);
    for (int32_t round = 0; round < hashes_; ++round) {
      for (const uint32_t hash : lanes.Next().first(some.size())) {
        const uint64_t fraction = inverse * std::abs(int64_t{static_cast<int32_t>(hash)});
        const auto bit = static_cast<uint32_t>((__uint128_t{fraction} * bits) >> 64);
        row[bit / 8] = static_cast<char>(row[bit / 8] | (1 << (bit % 8)));
      }
    }
  }
  keys_in_last_row_ =
      static_cast<int32_t>(std::min<int64_t>(keys_in_last_row_ + std::ssize(keys), INT32_MAX));
}

bool BloomFilter::MayContain(std::string_view key) const {
  return std::ranges::any_of(rows_, [&](const std::string& row) {
    int32_t hash = 0;
    for (int32_t i = 0; i < hashes_; ++i) {
      hash = HudiMurmurHash(key, hash);
      const int32_t bit = std::abs(hash % bits_);
      if ((row[bit / 8] & (1 << (bit % 8))) == 0) return false;
    }
    return true;
  });
}

void BloomFilter::AppendShape(std::string& out) const {
  AppendBigEndian<int32_t>(out, kFilterVersion);
  AppendBigEndian<int32_t>(out, hashes_);
  AppendBigEndian<uint8_t>(out, kMurmur);
  AppendBigEndian<int32_t>(out, bits_);
}

std::string BloomFilter::Serialize() const {
  std::string bytes;
  AppendShape(bytes);
  AppendBigEndian<int32_t>(bytes, keys_per_row_);
  AppendBigEndian<int32_t>(bytes, keys_in_last_row_);
  AppendBigEndian<int32_t>(bytes, rows_.size());
  for (const std::string& row : rows_) {
    AppendShape(bytes);
    bytes += row;
  }
  return EncodeBase64(bytes);
}

}  // namespace lowtide
