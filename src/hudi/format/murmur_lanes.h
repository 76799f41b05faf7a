#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace lowtide {

/// HudiMurmurHash of several keys side by side, each hash being the seed of the key's next. The
/// keys' bytes are mixed once for all seeds, and the loops over lanes become vector instructions.
class HudiMurmurLanes {
 public:
  static constexpr size_t kCount = 16;

  /// At most kCount keys.
  void Start(std::span<const std::string_view> keys) {
    size_t words = 0;
    for (const std::string_view key : keys) words = std::max(words, key.size() / 4);
    // Where a key has no more bytes, a step multiplies by one and adds nothing.
    Step idle;
    idle.factor.fill(1);
    steps_.assign(words, idle);
    tail_ = idle;
    hashes_ = {};
    for (size_t lane = 0; lane < keys.size(); ++lane) {
      std::string_view rest = keys[lane];
      sizes_[lane] = static_cast<uint32_t>(rest.size());
      for (auto step = steps_.begin(); rest.size() >= 4; ++step, rest.remove_prefix(4)) {
        uint32_t word = 0;
        std::memcpy(&word, &rest.front(), sizeof(word));
        word *= kMultiplier;
        step->word[lane] = (word ^ (word >> 24)) * kMultiplier;
        step->factor[lane] = kMultiplier;
      }
      for (; !rest.empty(); rest.remove_prefix(1)) {
        tail_.word[lane] ^= static_cast<uint32_t>(static_cast<int8_t>(rest.front()))
                            << (8 * (rest.size() - 1));
        tail_.factor[lane] = kMultiplier;
      }
    }
  }

  std::span<const uint32_t> Next() {
    Lanes hash;
    for (size_t i = 0; i < kCount; ++i) hash[i] = hashes_[i] ^ sizes_[i];
    for (const Step& step : steps_) {
      for (size_t i = 0; i < kCount; ++i) hash[i] = (hash[i] * step.factor[i]) ^ step.word[i];
    }
    for (size_t i = 0; i < kCount; ++i) {
      uint32_t mixed = (hash[i] ^ tail_.word[i]) * tail_.factor[i];
      mixed = (mixed ^ (mixed >> 13)) * kMultiplier;
      hashes_[i] = mixed ^ (mixed >> 15);
    }
    return hashes_;
  }

 private:
  static constexpr uint32_t kMultiplier = 0x5BD1E995;
  using Lanes = std::array<uint32_t, kCount>;
  struct Step {
    Lanes factor{};
    Lanes word{};
  };

  std::vector<Step> steps_;
  Step tail_;
  Lanes sizes_{};
  Lanes hashes_{};
};

}  // namespace lowtide
