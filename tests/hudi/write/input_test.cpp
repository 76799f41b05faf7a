// What a write makes of its input: formats, types, schema changes and faults.

#include <arrow/api.h>
#include <gmock/gmock.h>

#include "hudi/table/read/schema.h"
#include "hudi/table/write/file_schema.h"
#include "support/base/results.h"
#include "support/hudi/write/write_lake.h"
#include "support/storage/stores.h"

namespace lowtide {
namespace {

using arrow::field;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class InputTest : public testing::Test, protected WriteLake {
 protected:
  InputTest() { options.index = false; }

  /// A table with a column of each kind that text must be converted to.
  void CreateTyped() {
    Must(TryUpsert(BatchInput({BatchOf(
        {field("id", arrow::utf8()), field("day", arrow::date32()), field("name", arrow::utf8()),
         field("price", arrow::decimal128(10, 2)), field("count", arrow::int32()),
         field("paid", arrow::boolean()),
         field("at", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")), field("ts", arrow::int64())},
        R"([["007", 20468, "", "0.00", 0, false, 0, 0]])")})));
  }

  static BatchPtr Keyed(arrow::FieldVector more, const std::string& rows) {
    more.insert(more.begin(), {field("id", arrow::utf8()), field("day", arrow::utf8()),
                               field("ts", arrow::int64())});
    return BatchOf(more, rows);
  }

  /// The write fails as bad input with `message`, and leaves the store untouched.
  void ExpectRejected(const Inputs& inputs, std::string_view message) {
    store->ClearCalls();
    EXPECT_TRUE(IsError(TryUpsert(inputs), ErrorKind::kInvalid, message));
    EXPECT_EQ(CountWrites(*store), 0) << message;
  }
};

constexpr std::string_view kHeader = "id,day,name,price,count,paid,at,ts\n";

TEST_F(InputTest, ReadsFilesAsPeopleSaveThem) {
  CreateTyped();
  const std::vector<std::string> spellings = {
      // NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
      "id,day,name,price,count,paid,at,ts\n007,2026-01-15,\"Lee, "
      "Ann\",1234.5,1200,true,2026-01-15T10:30:00Z,{}\n",
      "\xEF\xBB\xBFid,day,name,price,count,paid,at,ts\r\n\r\n007,2026/1/15,\"Lee, "
      "Ann\",1234.50,1200.0,TRUE,2026-01-15 10:30:00,{}",
      "Orders for January\n\nID ;Day;NAME;Price;Count;Paid;At;TS;\r007;15.01.2026;Lee, "
      "Ann;1.2345e3;1.2e3;yes;15 Jan 2026 10:30;{};\r;;;;;;;;\r",
      "ts\tat\tpaid\tcount\tprice\tname\tday\tid\n  "
      "\n{}\t2026-01-15T17:30:00+07:00\t1\t+1200\t1234.5\tLee, Ann\tJan 15, 2026\t007\n",
      "\"id\", \"day\", name, price, count, paid, at, ts\n\"007\", 2026-01-15, \"Lee, Ann\", "
      "1234.5, 1200, t, 2026-01-15 10:30:00.000, {}\n",
      R"({{"ts": {}, "id": "007", "day": "2026-01-15", "name": "Lee, Ann", "price": 1234.5, "count": "1200", "paid": true, "at": "2026-01-15T10:30:00"}})",
  };
  for (size_t i = 0; i < spellings.size(); ++i) {
    Upsert(fmt::format(fmt::runtime(spellings[i]), i + 1));
    EXPECT_THAT(rows(), ElementsAre(fmt::format("at=1768473000000000 count=1200 day=20468 id=007 "
                                                "name=Lee, Ann paid=1 price=123450 ts={}",
                                                i + 1)));
  }
}

TEST_F(InputTest, NamesTheFileRowAndColumnOfABadValueAndWritesNothing) {
  CreateTyped();
  const std::string good = fmt::format("{}a,2026-01-15,x,1,1,true,,1\n\n", kHeader);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {",2026-01-15,x,1,1,true,,1", "rows.csv: row 2 (line 4), column 'id': the key is null"},
      {"b,2026-01-15,x,1,many,true,,1",
       "row 2 (line 4), column 'count': 'many' is not a value of type int"},
      {"b,2026-01-15,x,1,30000000000000000000,true,,1", "column 'count': '30000000000000000000'"},
      {"b,2026-01-15,x,1,1.000,true,,1", "column 'count': '1.000'"},
      {"b,2026-01-15,x,1.005,1,true,,1", "column 'price': '1.005'"},
      {"b,2026-01-15,x,1e99,1,true,,1", "column 'price': '1e99'"},
      {"b,2026-01-15,x,\"12,5\",1,true,,1", "write numbers as 1234.5"},
      {"b,01/02/2026,x,1,1,true,,1", "day and month could be swapped"},
      {"b,2026-02-30,x,1,1,true,,1", "column 'day': '2026-02-30'"},
      {"b,2026-01-15,x,1,1,true,,", "column 'ts': the ordering value is null"},
      {"Total,,,1,1,,,1", "row 2 (line 4): the last row looks like a spreadsheet's totals"},
      {"b,2026-01-15,x", "column 'price': the row ends before"},
      {"b,2026-01-15,Lee, Ann,1,1,true,,1", "has no name in the header"},
      {"b,2026-01-15,\"open,1,1,true,,1", "line 4: a quote is never closed"},
      {"b,2026-01-15,\"5\" tall\",1,1,true,,1", "line 4: text follows a closing quote"},
      {"b,2026-01-15,caf\xE9,1,1,true,,1", "line 4 is not UTF-8"},
  };
  for (const auto& [row, message] : cases) ExpectRejected(TextInput(good + row), message);
  ExpectRejected(TextInput("id,day,ts\nb,2026-01-15,1\n"), "rows.csv: column 'name' is missing");
  ExpectRejected(TextInput("id,ID,day,name,price,count,paid,at,ts\n"), "column 'ID' appears twice");
}

TEST_F(InputTest, NamesTheRowOfBadJson) {
  Upsert("id,day,ts,n\na,d,1,1\n");
  const std::string good = R"({"id": "a", "day": "d", "ts": 1, "n": 1})"
                           "\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"id": "b", "day": "d", "ts": 1, "n": [1]})",
       "row 2, column 'n': '[1]' is not a value of type bigint"},
      {R"({"id": null, "day": "d", "ts": 1})", "row 2, column 'id': the key is null"},
      {R"({"id": "b", "id": "c"})", "row 2, column 'id': the row has this key twice"},
      {R"({"id": "b", "day": "d", "ts": 1)", "is not valid JSON"},
      {R"({"id": "b", "day": "d", "ts": 1} {"id": "c"})", "text follows the JSON value"},
      {"[1]", "row 2: '[1]' is not a JSON object"},
      {R"({"x": 1})"
       "\n"
       R"({"x": "one"})",
       "row 3, column 'x': '\"one\"' does not match"},
      {R"({"x": )" + std::string(500, '[') + std::string(500, ']') + "}", "nests over 64 deep"},
  };
  for (const auto& [row, message] : cases)
    ExpectRejected(TextInput(good + row, "rows.jsonl"), message);
}

TEST_F(InputTest, InfersTypesFromEveryRowAndKeepsKeysAndCodesAsText) {
  Upsert(
      "id,day,ts,Unit "
      "Price,zip,flag,seen,note,empty\n7,2026-01-15,1,1,10115,true,2026-01-15,\"\",\n"
      "007,2026-01-15,2,2.5,01067,,2026-01-15 10:30:00,\"two\nlines \"\"quoted\"\"\",\n");
  EXPECT_THAT(columns(),
              ElementsAre("id string", "day date", "ts bigint", "Unit_Price double", "zip string",
                          "flag boolean", "seen timestamp", "note string"));
  EXPECT_THAT(rows(), ElementsAre("Unit_Price=1 day=20468 flag=1 id=7 note= "
                                  "seen=1768435200000000 ts=1 zip=10115",
                                  "Unit_Price=2.5 day=20468 flag=NULL id=007 note=two\nlines "
                                  "\"quoted\" seen=1768473000000000 ts=2 zip=01067"));
}

TEST_F(InputTest, AsksAboutANewColumnThatIsAmbiguous) {
  const std::string text = "id,day,ts,due\na,d,1,01/02/2026\n";
  ExpectRejected(TextInput(text), "--text due");
  ExpectRejected(TextInput("id,day,ts\na,d,\"1,001\"\n"), "'1,001' is ambiguous");
  options.text_columns = {"due"};
  Upsert(text);
  EXPECT_THAT(rows(), ElementsAre("day=d due=01/02/2026 id=a ts=1"));
}

TEST_F(InputTest, KeepsPartitionValuesInsideTheTable) {
  for (const std::string value :
       {"../x", "..", "/x", "a//b", "a/", ".hoodie", "a/./b", "\"a\nb\""}) {
    ExpectRejected(TextInput("id,day,ts\na," + value + ",1\n"), "cannot be a partition");
  }
  ExpectRejected(TextInput("id,day,ts\na," + std::string(300, 'x') + ",1\n"), "too long");
  Upsert("id,day,ts\na,eu/de,1\nb,,1\n");
  ExpectRejected(TextInput("id,day,ts\nc,eu,1\n"), "another number of slashes");
  EXPECT_THAT(store->Contents(root.prefix()),
              Contains(testing::Key("__HIVE_DEFAULT_PARTITION__/.hoodie_partition_metadata")));
  EXPECT_THAT(store->Contents(root.prefix())["eu/de/.hoodie_partition_metadata"],
              HasSubstr("partitionDepth=2"));
}

TEST_F(InputTest, StoresArrowTypesAsHudiDoes) {
  Must(TryUpsert(BatchInput({Keyed(
      {field("small", arrow::int8()), field("big", arrow::uint32()),
       field("text", arrow::large_utf8()),
       field("code", arrow::dictionary(arrow::int8(), arrow::utf8())),
       field("at", arrow::timestamp(arrow::TimeUnit::NANO)),
       field("pair", arrow::fixed_size_list(arrow::int16(), 2)), field("none", arrow::null())},
      R"([["a", "d", 1, -1, 4000000000, "t", "c", 5000, [1, 2], null]])")})));
  EXPECT_THAT(rows(),
              ElementsAre("at=5 big=4000000000 code=c day=d id=a pair=[1,2] small=-1 text=t ts=1"));
  EXPECT_THAT(columns(), testing::IsSupersetOf({"small int", "big bigint", "code string"}));
}

TEST_F(InputTest, WritesNestedValuesToBaseAndLogFiles) {
  options.layout.type = TableType::kMergeOnRead;
  const arrow::FieldVector nested = {
      field("tags", arrow::list(arrow::utf8())),
      field("by", arrow::map(arrow::utf8(), arrow::decimal128(5, 2))),
      field("to", arrow::struct_({field("city", arrow::utf8()), field("raw", arrow::binary())})),
      field("f", arrow::float32())};
  Must(TryUpsert(BatchInput({Keyed(
      nested,
      R"([["a", "d", 1, [], [], null, 1], ["b", "d", 1, ["x"], [["k", "1.00"]], ["Oslo", "r"], 2]])")})));
  Upsert(
      R"({"id": "a", "day": "d", "ts": 2, "tags": ["y", null], "by": {"k": -2.5}, "to": {"city": "Bern", "zip": 3000}, "f": 0.5})");
  EXPECT_EQ(slices().at(0).logs.size(), 1);
  EXPECT_THAT(rows(),
              ElementsAre("by=[{k;-250;}] day=d f=0.5 id=a tags=[y,NULL] to={Bern;NULL;3000;} ts=2",
                          "by=[{k;100;}] day=d f=2 id=b tags=[x] to={Oslo;r;NULL;} ts=1"));
}

TEST_F(InputTest, AddsColumnsAndWidensNumbers) {
  Must(TryUpsert(BatchInput(
      {Keyed({field("n", arrow::int32()), field("f", arrow::float32()), field("w", arrow::int64())},
             R"([["a", "d", 1, 16777217, 0.5, 1], ["b", "e", 1, 2, 1.5, 2]])")})));
  const WriteReport report =
      Must(TryUpsert(BatchInput({Keyed({field("extra", arrow::utf8()), field("N", arrow::int64()),
                                        field("f", arrow::float64()), field("w", arrow::int32())},
                                       R"([["c", "d", 2, "new", 5000000000, 0.1, 3]])")})));
  EXPECT_THAT(report.added_columns, ElementsAre("extra string"));
  EXPECT_THAT(report.widened_columns,
              ElementsAre("n from int to bigint", "f from float to double"));
  EXPECT_THAT(rows(), ElementsAre("day=d extra=NULL f=0.5 id=a n=16777217 ts=1 w=1",
                                  "day=d extra=new f=0.1 id=c n=5000000000 ts=2 w=3",
                                  "day=e extra=NULL f=1.5 id=b n=2 ts=1 w=2"));
}

TEST_F(InputTest, RefusesOtherChangesByName) {
  const auto price = field("price", arrow::decimal128(4, 2));
  const auto place = field("to", arrow::struct_({field("city", arrow::utf8())}));
  const auto n = field("n", arrow::int32());
  Must(TryUpsert(BatchInput({Keyed({n, price, place}, R"([["a", "d", 1, 1, "1.00", ["x"]]])")})));
  ExpectRejected(
      BatchInput({Keyed({field("n", arrow::utf8()), price, place},
                        R"([["a", "d", 1, "1", null, null], ["b", "d", 1, "x", null, null]])")}),
      "row 2, column 'n': 'x' is string and cannot be stored in the table's int");
  ExpectRejected(
      BatchInput({Keyed({n, field("price", arrow::decimal128(9, 2)), place},
                        R"([["a", "d", 1, 1, "1.00", null], ["b", "d", 1, 1, "100.00", null]])")}),
      "row 2, column 'price': '100.00' is decimal(9,2) and does not fit");
  ExpectRejected(
      BatchInput(
          {Keyed({n, price, field("to", arrow::struct_({field("town", arrow::utf8())}))}, "[]")}),
      "column 'to': it lacks the field 'city'");
  ExpectRejected(
      BatchInput({Keyed({n, price, place, field("took", arrow::duration(arrow::TimeUnit::SECOND))},
                        "[]")}),
      "column 'took': Hudi has no type for duration[s]");
  ExpectRejected(BatchInput({Keyed({n, price, place, field("größe", arrow::int32())}, "[]")}),
                 "cannot name a column 'größe'");
}

TEST_F(InputTest, KeepsWhatAnotherJobSaysOfItsColumns) {
  Adopt("v6_cow_untended");
  const std::string before = Must(ReadTableSchema(table())).avro.json();
  Upsert(
      "order_id,day,customer,amount,quantity,weight,placed_at,tags,note,ts,coupon\n"
      "new,2026-01-01,c,1.5,1,2,2026-01-01 00:00:00,\"[\"\"rx\"\"]\",,9999,SALE\n");
  EXPECT_EQ(Must(ReadTableSchema(table())).avro.json(),
            before.substr(0, before.size() - 2) +
                R"(,{"name":"coupon","type":["null","string"],"default":null}]})");
  EXPECT_THAT(rows(),
              Contains("amount=150 coupon=SALE customer=c day=2026-01-01 note=NULL order_id=new "
                       "placed_at=1767225600000000 quantity=1 tags=[rx] ts=9999 weight=2"));
}

TEST_F(InputTest, RejectsANullInARequiredColumn) {
  Upsert("id,day,ts,n\na,d,1,1\n");
  const std::string commit = root.Key(table().timeline().LastCommit()->completed->key);
  std::string content = store->Contents()[commit];
  const std::string optional = R"(\"n\",\"type\":[\"null\",\"long\"],\"default\":null)";
  content.replace(content.find(optional), optional.size(), R"(\"n\",\"type\":\"long\")");
  store->Seed(commit, content);
  ExpectRejected(TextInput("id,day,ts,n\na,d,2,\n"), "column 'n': the table allows no null here");
  EXPECT_EQ(Upsert("id,day,ts,n,_hoodie_is_deleted\na,d,2,,true\n").deletes, 1);
}

TEST_F(InputTest, JoinsSeveralInputsIntoOneCommitAndSpillsWhatDoesNotFit) {
  options.memory_bytes = 1;
  Inputs inputs = TextInput("id,day,ts,n\nb,d,1,1\na,e,1,2\na,d,5,3\n");
  inputs.append_range(
      TextInput(R"({"id": "b", "day": "d", "ts": 1, "n": 1.5, "_hoodie_commit_time": "1"})"));
  inputs.append_range(TextInput("id,day,ts,more\na,d,4,x\n"));
  EXPECT_EQ(Must(TryUpsert(inputs)).inserts, 3);
  EXPECT_THAT(rows(),
              ElementsAre("day=d id=a more=NULL n=3 ts=5", "day=d id=b more=NULL n=1.5 ts=1",
                          "day=e id=a more=NULL n=2 ts=1"));
}

TEST_F(InputTest, WritesNothingForNoRows) {
  EXPECT_FALSE(Upsert("id,day,ts\n").created);
  EXPECT_EQ(CountWrites(*store), 0);
}

TEST_F(InputTest, WidensALongToADoubleOnlyIfNoStoredValueIsRounded) {
  const auto row = [](const char* id, const TypePtr& type, const char* values) {
    return BatchInput({Keyed({field("n", arrow::list(type))},
                             fmt::format(R"([["{}", "d", 1, {}]])", id, values))});
  };
  Must(TryUpsert(row("a", arrow::int64(), "[null, 9007199254740993]")));
  ExpectRejected(row("b", arrow::float64(), "[0.5]"), "would round its value 9007199254740993");
  Must(TryUpsert(row("a", arrow::int64(), "[9007199254740992]")));
  EXPECT_EQ(Must(TryUpsert(row("b", arrow::float64(), "[0.5]"))).widened_columns.size(), 1);
}

TEST_F(InputTest, KeepsFractionsAndLongIntegersAsDecimals) {
  Upsert(R"({"id": "a", "day": "d", "ts": 1, "n": 9007199254740993}
{"id": "b", "day": "d", "ts": 1, "n": 0.5})");
  EXPECT_THAT(columns(), Contains("n decimal(38,1)"));
  EXPECT_THAT(rows(), ElementsAre("day=d id=a n=90071992547409930 ts=1", "day=d id=b n=5 ts=1"));
}

TEST(FileSchemaTest, RefusesBytesOfAFixedSize) {
  const AvroSchema schema = Must(AvroSchema::Parse(R"({"type": "record", "name": "r", "fields": [
      {"name": "md5", "type": {"type": "fixed", "name": "f", "size": 16}}]})"));
  EXPECT_TRUE(IsError(FileSchema::Of(schema), ErrorKind::kUnsupported, "'md5'"));
}

}  // namespace
}  // namespace lowtide
