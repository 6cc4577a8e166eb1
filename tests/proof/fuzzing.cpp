// Runs the fuzz targets on seeded inputs, with any compiler.
#include "proof/fuzz/target.hpp"
#include "proof/proof.hpp"

namespace usm::testing {
namespace {

std::string fresh_input(Dice& dice, const std::vector<std::string>& words) {
  std::string bytes;
  for (size_t left = words.empty() ? 96 : dice.below(6); left > 0; --left) {
    bytes += words.empty() ? std::string(1, static_cast<char>(dice.byte())) : dice.pick(words);
  }
  return bytes;
}

std::string changed_input(Dice& dice, std::string bytes, const std::vector<std::string>& words) {
  for (size_t left = 1 + dice.below(3); left > 0; --left) {
    const size_t at = dice.below(bytes.size() + 1);
    if (!words.empty() && dice.one_in(2)) {
      bytes.replace(at, dice.below(3), dice.pick(words));
    } else {
      // The highest bytes choose the extreme numbers.
      bytes.replace(at, 1, 1, static_cast<char>(dice.one_in(3) ? 0xff : dice.byte()));
    }
  }
  return bytes;
}

std::vector<std::string> words_of(const fuzz::Target& target) {
  std::vector<std::string> words;
  if (target.words == nullptr) return words;
  std::istringstream list(target.words);
  for (std::string word; getline(list, word, ' ');) words.push_back(word);
  return words;
}

class Fuzz : public ::testing::TestWithParam<size_t> {};

TEST_P(Fuzz, AnInputIsRefusedOrUnderstood) {
  const fuzz::Target& target = fuzz::targets[GetParam()];
  const std::vector<std::string> words = words_of(target);
  Dice dice(first_seed());
  // Inputs near those that were accepted get furthest.
  std::array<std::string, 64> corpus;
  const uint64_t executions = scaled(4000);
  uint64_t accepted = 0;
  for (uint64_t run = 0; run < executions; ++run) {
    const std::string bytes =
        dice.one_in(2) ? fresh_input(dice, words) : changed_input(dice, dice.pick(corpus), words);
    const std::vector<char> exact(bytes.begin(), bytes.end());  // with nothing after it
    fuzz::Input input({exact.data(), exact.size()});
    try {
      if (fuzz::is_refused([&] { target.run(input); })) continue;
    } catch (const std::exception& error) {
      FAIL() << "broken rule: " << error.what() << "; input " << ::testing::PrintToString(bytes);
    }
    ++accepted;
    dice.pick(corpus) = bytes;
  }
  EXPECT_GT(accepted, executions / 200);
  EXPECT_LT(accepted, executions - executions / 200);
  print_count(concat("seeded ", target.name), "fuzz executions", executions);
}

INSTANTIATE_TEST_SUITE_P(Each, Fuzz, ::testing::Range(size_t{0}, std::size(fuzz::targets)),
                         [](const auto& info) { return fuzz::targets[info.param].name; });

}  // namespace
}  // namespace usm::testing
