#include "base/text.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/short_name.hpp"
#include "reports/json/model.hpp"

namespace cuwhy {
namespace {

TEST(Text, PlainNameDropsReturnTypeAndParameters) {
  EXPECT_EQ(plain_name("_Z6advectPf"), "advect");
  EXPECT_EQ(plain_name("_ZN7filters4blurILi3EEEvPKf"), "filters::blur<3>");
  EXPECT_EQ(plain_name("_ZN12_GLOBAL__N_14stepEv"), "step");
  EXPECT_EQ(plain_name("_ZNK5Frame4sizeEv"), "Frame::size");
  EXPECT_EQ(plain_name("main"), "main");
}

TEST(Text, BytesKeepTheExactCount) {
  EXPECT_EQ(bytes_text(1), "1 byte");
  EXPECT_EQ(bytes_text(1 << 20), "1048576 bytes (1 MiB)");
  EXPECT_EQ(bytes_text(UINT64_MAX), "18446744073709551615 bytes (16 EiB)");
}

TEST(Text, AnyBytesBecomeValidUtf8) {
  EXPECT_EQ(valid_utf8("caf\xc3\xa9 caf\xe9 \xed\xa0\x80"), "caf\xc3\xa9 caf\\xe9 \\xed\\xa0\\x80");
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string valid = valid_utf8(bytes);
    EXPECT_EQ(valid_utf8(valid), valid);
  }
}

TEST(ShortName, LongNamesLoseTheirTemplateArguments) {
  const std::string arguments = "<std::array<" + std::string(80, 'x') + ", 2>, int>";
  EXPECT_EQ(short_name("scale<float>"), "scale<float>");
  EXPECT_EQ(short_name("index" + arguments + "::run" + arguments), "index<...>::run<...>");
  EXPECT_EQ(short_name("(anonymous namespace)::loss(" + std::string(80, 'T') + ")::{lambda()#3}::operator()"),
            "(anonymous namespace)::loss::{lambda}");
  EXPECT_EQ(short_name("Log" + arguments + "::operator<<"), "Log<...>::operator<<");
  EXPECT_EQ(short_name("Handle" + arguments + "::operator->"), "Handle<...>::operator->");
}

}  // namespace
}  // namespace cuwhy
