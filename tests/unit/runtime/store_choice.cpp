#include "copy/staging/store_choice.hpp"

#include <gtest/gtest.h>

namespace usm::testing {
namespace {

int cached_uploads(StoreChoice& choice, int uploads, double cached_rate, double streaming_rate) {
  int count = 0;
  for (int upload = 0; upload < uploads; ++upload) {
    const Stores stores = choice.next();
    const bool cached = stores == Stores::cached;
    count += cached ? 1 : 0;
    choice.record(stores, cached ? cached_rate : streaming_rate);
  }
  return count;
}

TEST(StoreChoice, SettlesOnTheFasterAndSeldomTriesTheOther) {
  StoreChoice large_cache;
  EXPECT_EQ(cached_uploads(large_cache, 64, 49, 35), 62);
  StoreChoice small_cache;
  EXPECT_EQ(cached_uploads(small_cache, 64, 21, 31), 3);
}

TEST(StoreChoice, IgnoresOneDelayAndFollowsALastingChange) {
  StoreChoice choice;
  cached_uploads(choice, 4, 49, 35);
  choice.record(Stores::cached, 1);
  EXPECT_EQ(choice.next(), Stores::cached);
  cached_uploads(choice, 5, 21, 35);
  EXPECT_EQ(choice.next(), Stores::streaming);
  cached_uploads(choice, 32, 49, 35);
  EXPECT_EQ(choice.next(), Stores::cached);
}

}  // namespace
}  // namespace usm::testing
