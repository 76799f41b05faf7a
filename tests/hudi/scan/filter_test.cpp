#include "hudi/scan/filter/filter.h"

#include <sstream>

#include <arrow/api.h>
#include <gtest/gtest.h>

#include "hudi/scan/filter/evaluate.h"
#include "hudi/scan/filter/parser.h"
#include "hudi/scan/output/row_formats.h"
#include "support/base/results.h"
#include "support/hudi/table/sketched_table.h"

namespace lowtide {
namespace {

BatchPtr Sample() {
  const SchemaPtr schema = arrow::schema({{"n", arrow::int32()},
                                          {"big", arrow::int64()},
                                          {"name", arrow::utf8()},
                                          {"price", arrow::decimal128(10, 2)},
                                          {"x", arrow::float64()},
                                          {"f", arrow::float32()},
                                          {"on", arrow::boolean()},
                                          {"day", arrow::date32()},
                                          {"at", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")},
                                          {"and so", arrow::list(arrow::utf8())},
                                          {"who", arrow::struct_({{"age", arrow::int32()}})}});
  return BatchFromJson(schema, R"([
      {"n":1,"big":9007199254740993,"name":"it's","price":"1.50","x":-0.0,"f":1.1,"on":true,"day":20458,
       "at":"2026-01-05 10:30:00.000001","and so":["a\"b"],"who":{"age":30}},
      {"n":-2,"big":-2,"name":"a_b,%\n","price":"-0.01","x":NaN,"f":2,"on":false,"day":20459,
       "at":"2026-01-06","and so":[],"who":{}},
      {},
      {"n":3,"big":0,"name":"","price":"0.00","x":7}])");
}

/// A letter for each row: true, false or unknown.
std::string Truth(std::string_view where) {
  const BatchPtr rows = Sample();
  const ArrayPtr result = Must(Evaluate(Must(ParseFilter(where, *rows->schema())), *rows));
  std::string letters;
  for (const std::optional<bool> value : static_cast<const arrow::BooleanArray&>(*result)) {
    letters += !value ? '?' : *value ? 'T' : 'f';
  }
  return letters;
}

TEST(Filter, FollowsSql) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"n = 1", "Tf?f"},
      {"n <> 1", "fT?T"},
      {"1 < N", "ff?T"},
      {"n = '3'", "ff?T"},
      {"n = big", "fT?f"},
      {"n > 1.5", "ff?T"},
      {"n >= -1.5", "Tf?T"},
      {"n < -1.5", "fT?f"},
      {"n = 1.5", "ff?f"},
      {"n != 1.5", "TT?T"},
      {"n < 1e30", "TT?T"},
      {"n > -1e999", "TT?T"},
      {"n = 3000000000", "ff?f"},
      {"n=+30e-1", "ff?T"},
      {"big = 9007199254740992", "ff?f"},
      {"big > 9007199254740992", "Tf?f"},
      {"price = 1.5", "Tf?f"},
      {"price > -0.005", "Tf?T"},
      {"price <= -.01", "fT?f"},
      {"x = 0", "Tf?f"},
      {"x in (0, 7)", "Tf?T"},
      {"x > 1", "ff?T"},
      {"not x > 1", "TT?f"},
      {"f = 1.1", "Tf??"},
      {"on", "Tf??"},
      {"not on", "fT??"},
      {"on = FALSE", "fT??"},
      {"day = '2026-01-05'", "Tf??"},
      {"day > date '2026-01-05'", "fT??"},
      {"day >= '2026-01-05 00:00:01'", "fT??"},
      {"at > '2026-01-05 10:30:00'", "TT??"},
      {"at = timestamp '2026-01-05T17:30:00.000001+07:00'", "Tf??"},
      {"at < '2026-01-06'", "Tf??"},
      {"name = 'it''s'", "Tf?f"},
      {"name like 'it%'", "Tf?f"},
      {"name not like 'a\\_%'", "Tf?T"},
      {"name like '%'", "TT?T"},
      {"name like '_t%s'", "Tf?f"},
      {"name like ''", "ff?T"},
      {"n in (1, 3)", "Tf?T"},
      {"n in (1, null)", "T???"},
      {"n not in (1, null)", "f???"},
      {"n = null", "????"},
      {"n between -2 and 1", "TT?f"},
      {"n not between -2 and 1 and n > 0", "ff?T"},
      {"n is null", "ffTf"},
      {"\"and so\" IS NOT NULL", "TTff"},
      {"`who`.age is null", "fTTT"},
      {"who.age > 3", "T???"},
      {"n = 1 or n is null", "TfTf"},
      {"n = 1 or n = 3 and on", "Tf??"},
      {"(n = 1 or n = 3) and false", "ffff"},
      {"1 = 1 and\n\tn = 1", "Tf?f"},
      {"not (1 > 2 or null)", "????"},
  };
  for (const auto& [where, truth] : cases) EXPECT_EQ(Truth(where), truth) << where;
}

TEST(Filter, ShowsEachMistakeWithItsPosition) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"name = 'é' and dya = 1",
       "position 16 (dya = 1): there is no column \"dya\"; the nearest is day"},
      {"who.aeg = 1", "position 5 (aeg = 1): there is no column \"aeg\"; the nearest is age"},
      {"name = \"ann\"", "(text goes in single quotes)"},
      {"name = 2026-01-05",
       "position 8 (2026-01-05): name is of type string, so it needs text in single quotes"},
      {"day = '2026-02-30'", "position 7 ('2026-02-30'): day is of type date, so it needs a date"},
      {"n = 'many'", "needs a number"},
      {"who = 1", "needs is null, or a field of it"},
      {"n = name", "n (int) cannot be compared with name"},
      {"n like '1%'", "like needs a column of text"},
      {"name like 'a_\xff'", "position 11"},
      {"n = 'x", "position 5 ('x): this quote is never closed"},
      {"name = ‘x’", "curly"},
      {"n =", "position 4 (its end): expected a column or a value"},
      {"", "position 1"},
      {"(n = 1", "expected ')'"},
      {"n = 1 n", "position 7"},
      {"n in ()", "position 7"},
      {"n", "expected =, !="},
      {"n = 1 && on", "write and, or, not"},
      {"lower(name) = 'a'", "functions are not supported"},
      {std::string(100'000, '('), "nest at most 100 deep"},
  };
  const SchemaPtr schema = Sample()->schema();
  for (const auto& [where, message] : cases) {
    EXPECT_TRUE(IsError(ParseFilter(where, *schema), ErrorKind::kInvalid, message))
        << where.substr(0, 40);
  }
}

TEST(Filter, BoundsRuleOutOnlyWhatCannotMatch) {
  const auto may_match = [schema = Sample()->schema()](std::string_view where,
                                                       const ValueRange& range) {
    return OutcomesOf(Must(ParseFilter(where, *schema)), [&](const ColumnRef&) { return range; })
        .may_be_true;
  };
  EXPECT_FALSE(may_match("n in (1, 9) or n is null", {Int128{2}, Int128{8}, false}));
  EXPECT_FALSE(may_match("n != 2", ValueRange::Only(Int128{2})));
  EXPECT_FALSE(may_match("not n = 2", ValueRange::OnlyNull()));
  EXPECT_FALSE(may_match("name like 'b%'", {"c", "d"}));
  EXPECT_FALSE(may_match("name not like 'b%'", {"b", "bz"}));
  EXPECT_TRUE(may_match("name like 'bb%'", {"b", "bb"}));
  EXPECT_TRUE(may_match("name not like 'b%z'", {"b", "bz"}));
  EXPECT_TRUE(may_match("not x < 5", {1.0, 2.0})) << "a NaN would match";
  EXPECT_TRUE(may_match("n = 5", {}));
}

class OneBatch final : public BatchStream {
 public:
  Result<BatchPtr> Next() override { return std::exchange(batch_, nullptr); }

 private:
  BatchPtr batch_ = Sample();
};

std::string Written(RowFormat format) {
  std::ostringstream out;
  OneBatch rows;
  Must(WriteRows(Sample()->schema(), rows, format, out));
  return out.str();
}

TEST(RowFormats, CsvQuotesOnlyWhatItMustAndTellsNullFromEmpty) {
  EXPECT_EQ(
      Written(RowFormat::kCsv),
      "n,big,name,price,x,f,on,day,at,and so,who\n"
      R"(1,9007199254740993,it's,1.50,-0.0,1.1,true,2026-01-05,2026-01-05T10:30:00.000001Z,"[""a\""b""]","{""age"":30}")"
      "\n-2,-2,\"a_b,%\n\",-0.01,NaN,2.0,false,2026-01-06,2026-01-06T00:00:00.000000Z,[],\"{"
      "\"\"age\"\":null}\"\n"
      ",,,,,,,,,,\n"
      "3,0,\"\",0.00,7.0,,,,,,\n");
}

TEST(RowFormats, JsonLinesAreValidJson) {
  EXPECT_THAT(
      Written(RowFormat::kJsonLines),
      testing::HasSubstr(
          R"({"n":-2,"big":-2,"name":"a_b,%\n","price":-0.01,"x":"NaN","f":2.0,"on":false,)"
          R"("day":"2026-01-06","at":"2026-01-06T00:00:00.000000Z","and so":[],"who":{"age":null}})"
          "\n"));
}

}  // namespace
}  // namespace lowtide
