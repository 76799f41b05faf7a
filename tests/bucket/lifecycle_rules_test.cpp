#include <gtest/gtest.h>

#include "bucket/lifecycle/describe.h"
#include "bucket/lifecycle/export.h"
#include "bucket/lifecycle/files/rule_file.h"
#include "bucket/lifecycle/rules.h"
#include "support/base/folders.h"
#include "support/base/results.h"

namespace lowtide {
namespace {

using testing::HasSubstr;

// One enabled rule with these members.
std::string Rule(std::string_view members) {
  return fmt::format(R"({{"Rules": [{{"Status": "Enabled", {}}}]}})", members);
}

constexpr std::string_view kEverything = R"({
  "TransitionDefaultMinimumObjectSize": "varies_by_storage_class",
  "Rules": [
    {"ID": "a<\"b\">${x}", "Filter": {"And": {"Prefix": "p&\r/", "Tags": [{"Key": "k", "Value": "v"}],
       "ObjectSizeGreaterThan": 5, "ObjectSizeLessThan": 2048}}, "Status": "Disabled",
     "Transitions": [{"Date": "2027-01-01T00:00:00Z", "StorageClass": "GLACIER"}],
     "Expiration": {"Date": "2028-01-01T00:00:00Z"},
     "NoncurrentVersionTransitions": [{"NoncurrentDays": 0, "StorageClass": "GLACIER_IR"}],
     "NoncurrentVersionExpiration": {"NoncurrentDays": 9, "NewerNoncurrentVersions": 2}},
    {"ID": "123", "Filter": {"Prefix": ""}, "Status": "Enabled",
     "Expiration": {"ExpiredObjectDeleteMarker": true},
     "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 3}}]})";

TEST(LifecycleRules, SurviveJsonAndXml) {
  const LifecycleRules rules = Must(ParseRules(kEverything));
  EXPECT_EQ(ToJson(rules), Must(ParseJson(kEverything)));
  EXPECT_EQ(ToJson(Must(RulesFromDocument(ToDocument(rules)))), ToJson(rules));
}

TEST(LifecycleRules, WhatAServerAddsGoesBackUnchanged) {
  const std::string inner =
      "<Rule><ID>m</ID><Status>Enabled</Status><Filter><Prefix></Prefix>"
      "<ObjectSizeLessThan>9</ObjectSizeLessThan></Filter><Expiration><Days>3</Days>"
      "<ExpiredObjectAllVersions>true</ExpiredObjectAllVersions></Expiration>"
      "<DelMarkerExpiration><Days>7</Days></DelMarkerExpiration></Rule>"
      "<ExpiryUpdatedAt>2026-01-01T00:00:00Z</ExpiryUpdatedAt>";
  const LifecycleRules rules =
      Must(RulesFromDocument({"<LifecycleConfiguration>" + inner + "</LifecycleConfiguration>",
                              "varies_by_storage_class"}));
  EXPECT_THAT(rules.rules[0].unknown,
              testing::ElementsAre("ExpiredObjectAllVersions", "DelMarkerExpiration"));
  EXPECT_THAT(ToDocument(rules).xml, HasSubstr(inner));
  EXPECT_EQ(ToDocument(rules).transition_minimum, "varies_by_storage_class");
}

// The first group is what AWS was recorded to answer.
TEST(LifecycleRules, AreRejectedWithTheReasonThatS3Gives) {
  const std::string malformed =
      "MalformedXML: The XML you provided was not well-formed or did not validate against our "
      "published schema";
  const std::string expire = R"(, "Expiration": {"Days": 7})";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {Rule(R"("ID": "no filter")" + expire), malformed},
      {Rule(R"("Filter": {}, "NoncurrentVersionExpiration": {})"), malformed},
      {Rule(R"("Filter": {"And": {"Prefix": "a", "ObjectSizeLessThan": 5}, "Prefix": ""})" +
            expire),
       malformed},
      {Rule(R"("Filter": {"Prefix": "a", "ObjectSizeGreaterThan": 5})" + expire), malformed},
      {Rule(R"("Filter": {}, "Expiration": {"Days": 1, "ExpiredObjectDeleteMarker": true})"),
       malformed},
      {Rule(R"("Filter": {}, "Expiration": {"Date": "2027-01-01T10:00:00Z"})"),
       "InvalidArgument: 'Date' must be at midnight GMT"},
      {Rule(
           R"("Filter": {"And": {"Tags": [{"Key": "k", "Value": "1"}, {"Key": "k", "Value": "2"}]}})" +
           expire),
       "InvalidRequest: Duplicate Tag Keys are not allowed."},
      {R"({"TransitionDefaultMinimumObjectSize": "value", "Rules": []})",
       "InvalidRequest: Invalid TransitionDefaultMinimumObjectSize found: value"},

      {Rule(R"("Filter": {}, "Expiration": {"Days": 0})"), "must be a positive integer"},
      {Rule(R"("Filter": {}, "Expiration": {"Days": 1.5})"), "not a whole number"},
      {Rule(R"("Filter": {}, "Expiration": {"Days": 9999999999})"), "not a whole number"},
      {Rule(R"("Filter": {}, "Expiration": {"Date": "01/02/2027"})"), "not ISO 8601"},
      {Rule(R"("Filter": "logs/")" + expire), "Filter holds text"},
      {Rule(R"("Filter": {"prefix": "logs/"})" + expire), "Filter cannot hold prefix"},
      {Rule(R"("Filter": {"Prefix": null})" + expire), "cannot be null"},
      {Rule(R"("Filter": {})"), "At least one action"},
      {Rule(R"("Filter": {"Tag": {"Key": "k", "Value": ""}},
               "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 1})"),
       "AbortIncompleteMultipartUpload cannot be specified with Tags."},
      {Rule(R"("Filter": {}, "Transitions": [{"Days": 7, "StorageClass": "GLACIER"}])" + expire),
       "must be greater than 'Days' in the Transition action"},
      {Rule(R"("Filter": {}, "Transitions": [{"Days": 1, "StorageClass": "COLD"}])"), "not one of"},
      {Rule(R"("Filter": {}, "ID": ")" + std::string(256, 'x') + "\"" + expire), "limit of 255"},
      {R"({"Rules": [{"Status": "Enabled", "Prefix": "a", "Expiration": {"Days": 1}},
                     {"Status": "Enabled", "Filter": {}, "Expiration": {"Days": 1}}]})",
       "Filter element can only be used in Lifecycle V2."},
      {R"({"Rules": [{"ID": "x", "Status": "Enabled", "Filter": {}, "Expiration": {"Days": 1}},
                     {"ID": "x", "Status": "Enabled", "Filter": {}, "Expiration": {"Days": 2}}]})",
       "Rule ID must be unique"},
      {R"({"Rules": []})", "At least one lifecycle rule"},
      {R"({"Version": "2012-10-17"})", "no \"Rules\""},
      {"<LifecycleConfiguration><Rule>", "line 1"},
      {"<!DOCTYPE a [<!ENTITY b 'c'>]><LifecycleConfiguration/>", "DOCTYPE"},
      {"rules: []", "as XML or as the AWS CLI's JSON"},
  };
  for (const auto& [text, reason] : cases) {
    EXPECT_TRUE(IsError(ParseRules(text), ErrorKind::kInvalid, reason)) << text;
  }
}

TEST(LifecycleRules, ThePublicSamplesAreReadRightly) {
  const auto folder = PublicSample("samples/lifecycle");
  if (!folder) GTEST_SKIP() << "the public samples are absent";
  const std::map<std::string, std::string> expected = {
      {"recorded-noncurrent-markers-abort.json",
       "In the whole bucket: delete noncurrent versions 14 days after they are replaced or "
       "deleted; remove delete markers that have no version left; abort unfinished uploads 4 days "
       "after they start."},
      {"recorded-prefix-expiry.json",
       "Under evaluations/: expire objects 30 days after they are written; delete noncurrent "
       "versions 10 days after they are replaced or deleted."},
      {"recorded-two-glacier-rules.json",
       "Under foo/: move objects to GLACIER 60 days after they are written."
       "Under bar/: move objects to GLACIER 60 days after they are written."},
      {"userguide-01.xml",
       "Under tax/: move objects to GLACIER 365 days after they are written; expire objects 3,650 "
       "days after they are written."},
      {"userguide-02.xml",
       "In the whole bucket: move objects to GLACIER 0 days after they are written."},
      {"userguide-03.xml",
       "Under logs/: move objects to GLACIER 0 days after they are written."
       "(Disabled) Under documents/: move objects to GLACIER 0 days after they are written."},
      {"userguide-04.xml",
       "Under logs/: move objects to STANDARD_IA 30 days after they are written; move objects to "
       "GLACIER 90 days after they are written; expire objects 365 days after they are written."},
      {"userguide-05.xml",
       "Under classA/: move objects to GLACIER 365 days after they are written; expire objects "
       "3,650 days after they are written.Under classB/: move objects to STANDARD_IA 90 days after "
       "they are written; expire objects 365 days after they are written."},
      {"userguide-06.xml",
       "In the whole bucket: move objects to STANDARD_IA 90 days after they are written; move "
       "noncurrent versions to GLACIER 30 days after they are replaced or deleted; delete "
       "noncurrent versions 365 days after they are replaced or deleted, except the newest 5."},
      {"userguide-07.xml",
       "Under logs/: delete noncurrent versions 30 days after they are replaced or deleted, except "
       "the newest 10; remove delete markers that have no version left."},
      {"userguide-09.xml",
       "Under tax/, if larger than 500 B: move objects to GLACIER 365 days after they are "
       "written."},
  };
  for (const auto& [name, words] : expected) {
    std::string described;
    for (const LifecycleRule& rule :
         Must(Must(RuleFile::Load(*folder / name)).For("", "")).rules.rules) {
      described += Describe(rule);
    }
    EXPECT_EQ(described, words);
  }
  // The guide leaves a placeholder in this one.
  EXPECT_TRUE(IsError(RuleFile::Load(*folder / "userguide-08.xml"), ErrorKind::kInvalid,
                      "Status is \"rule-status\""));
}

TEST(LifecycleExport, TerraformKeepsUsersTextAsText) {
  EXPECT_EQ(Must(ExportRules(Must(ParseRules(kEverything)), "my.lake", RuleFormat::kTerraform)),
            R"(resource "aws_s3_bucket_lifecycle_configuration" "bucket_my_lake" {
  bucket = "my.lake"
  transition_default_minimum_object_size = "varies_by_storage_class"
  rule {
    id = "a<\"b\">$${x}"
    filter {
      and {
        prefix = "p&\r/"
        tags = {
          "k" = "v"
        }
        object_size_greater_than = 5
        object_size_less_than = 2048
      }
    }
    status = "Disabled"
    transition {
      date = "2027-01-01T00:00:00Z"
      storage_class = "GLACIER"
    }
    expiration {
      date = "2028-01-01T00:00:00Z"
    }
    noncurrent_version_transition {
      noncurrent_days = 0
      storage_class = "GLACIER_IR"
    }
    noncurrent_version_expiration {
      noncurrent_days = 9
      newer_noncurrent_versions = 2
    }
  }
  rule {
    id = "123"
    filter {
      prefix = ""
    }
    status = "Enabled"
    expiration {
      expired_object_delete_marker = true
    }
    abort_incomplete_multipart_upload {
      days_after_initiation = 3
    }
  }
}
)");
}

TEST(LifecycleExport, CloudFormationHasItsOwnNames) {
  const Json stack = Must(ParseJson(
      Must(ExportRules(Must(ParseRules(kEverything)), "lake", RuleFormat::kCloudFormation))));
  EXPECT_EQ(stack["Resources"]["Bucket"]["DeletionPolicy"], "Retain");
  EXPECT_EQ(stack["Resources"]["Bucket"]["Properties"]["LifecycleConfiguration"],
            Must(ParseJson(R"({
    "TransitionDefaultMinimumObjectSize": "varies_by_storage_class",
    "Rules": [
      {"Id": "a<\"b\">${x}", "Status": "Disabled", "Prefix": "p&\r/",
       "TagFilters": [{"Key": "k", "Value": "v"}],
       "ObjectSizeGreaterThan": "5", "ObjectSizeLessThan": "2048",
       "Transitions": [{"StorageClass": "GLACIER", "TransitionDate": "2027-01-01T00:00:00Z"}],
       "ExpirationDate": "2028-01-01T00:00:00Z",
       "NoncurrentVersionTransitions": [{"StorageClass": "GLACIER_IR", "TransitionInDays": 0}],
       "NoncurrentVersionExpiration": {"NoncurrentDays": 9, "NewerNoncurrentVersions": 2}},
      {"Id": "123", "Status": "Enabled", "ExpiredObjectDeleteMarker": true,
       "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 3}}]})")));
}

TEST(LifecycleExport, NeverDropsPartOfARule) {
  LifecycleRules rules = Must(ParseRules(kEverything));
  rules.rules[1].unknown = {"DelMarkerExpiration"};
  EXPECT_TRUE(IsError(ExportRules(rules, "lake", RuleFormat::kTerraform), ErrorKind::kUnsupported,
                      "DelMarkerExpiration"));
}

}  // namespace
}  // namespace lowtide
