#include "base/text.h"

#include <gtest/gtest.h>

#include "base/files.h"
#include "base/json.h"
#include "support/base/folders.h"
#include "support/base/results.h"

namespace lowtide {
namespace {

TEST(Text, UsersTextCannotDriveATerminal) {
  EXPECT_EQ(Printable("注文 é\x1b[2J\n\xff"), "注文 é\\x1b[2J\\x0a\\xff");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
}

TEST(Text, UsersTextIsOneShellWord) {
  EXPECT_EQ(ShellQuote("s3://lake/day=1"), "s3://lake/day=1");
  EXPECT_EQ(ShellQuote("it's $(x)"), "'it'\\''s $(x)'");
  EXPECT_EQ(ShellQuote("a\n'b"), "$'a\\x0a\\x27b'");
  EXPECT_EQ(ShellQuote(""), "''");
}

TEST(Text, DecodesUrlsOnce) {
  EXPECT_EQ(UrlDecode("a+b%2Bc%253D%zz%4", true), "a b+c%3D%zz%4");
  EXPECT_EQ(UrlDecode("a+%41", false), "a+A");
}

TEST(Text, SplitsAndJoins) {
  EXPECT_THAT(Split("a,,b,", ','), testing::ElementsAre("a", "", "b", ""));
  EXPECT_THAT(SplitList(" a, ,b"), testing::ElementsAre("a", "b"));
  EXPECT_EQ(JoinPath("", "a"), "a");
  EXPECT_EQ(JoinPath("a/", "b"), "a/b");
  EXPECT_EQ(ParentPath("a"), "");
  EXPECT_EQ(BaseName("a/b/c"), "c");
}

TEST(Json, RefusesDeepNestingButNotBracketsInText) {
  EXPECT_TRUE(IsError(ParseJson(std::string(100000, '[')), ErrorKind::kInvalid, "nested deeper"));
  EXPECT_EQ(Must(ParseJson("\"\\\"" + std::string(500, '[') + "\"")).get<std::string>().size(),
            501);
}

TEST(UserFiles, ErrorsNameTheFileAndTheCause) {
  const TempFolder folder;
  const std::string file = folder.Write("plan.json", "12345");
  EXPECT_EQ(Must(ReadUserFile(file)), "12345");
  EXPECT_TRUE(IsError(ReadUserFile(file, 4), ErrorKind::kInvalid, "plan.json: larger than"));
  EXPECT_TRUE(IsError(ReadUserFile(folder.path()), ErrorKind::kInvalid, "Is a directory"));
  EXPECT_TRUE(IsError(WriteUserFile(folder.path() / "no/x", ""), ErrorKind::kIo, "No such file"));
}

}  // namespace
}  // namespace lowtide
