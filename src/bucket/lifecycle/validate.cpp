#include "bucket/lifecycle/validate.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "bucket/lifecycle/rule_xml.h"

namespace lowtide {
namespace {

using Names = std::vector<std::string_view>;

constexpr int64_t kMaxSizeBound = 1'099'511'627'776'000;
constexpr size_t kMaxIdLength = 255;
constexpr size_t kMaxKeyBytes = 1024;
constexpr int kMaxNewerVersions = 100;

std::unexpected<Error> InvalidArgument(std::string_view reason) {
  return Fail(ErrorKind::kInvalid, "InvalidArgument: {}", reason);
}

std::unexpected<Error> InvalidRequest(std::string_view reason) {
  return Fail(ErrorKind::kInvalid, "InvalidRequest: {}", reason);
}

// What an element may hold. One that is not in the schema holds text.
struct Shape {
  Names allowed;
  std::vector<Names> exactly_one_of;
  Names repeating;
};

const Shape& ShapeOf(std::string_view name) {
  static const Shape kText;
  static const std::map<std::string_view, Shape> kSchema = {
      {"Rule",
       {{"ID", "Status", "Filter", "Prefix", "Expiration", "Transition",
         "NoncurrentVersionExpiration", "NoncurrentVersionTransition",
         "AbortIncompleteMultipartUpload"},
        {{"Status"}, {"Filter", "Prefix"}},
        {"Transition", "NoncurrentVersionTransition"}}},
      {"Filter", {{"Prefix", "Tag", "ObjectSizeGreaterThan", "ObjectSizeLessThan", "And"}}},
      {"And", {{"Prefix", "Tag", "ObjectSizeGreaterThan", "ObjectSizeLessThan"}, {}, {"Tag"}}},
      {"Tag", {{"Key", "Value"}, {{"Key"}}}},
      {"Expiration",
       {{"Days", "Date", "ExpiredObjectDeleteMarker"},
        {{"Days", "Date", "ExpiredObjectDeleteMarker"}}}},
      {"Transition", {{"Days", "Date", "StorageClass"}, {{"Days", "Date"}, {"StorageClass"}}}},
      {"NoncurrentVersionExpiration",
       {{"NoncurrentDays", "NewerNoncurrentVersions"}, {{"NoncurrentDays"}}}},
      {"NoncurrentVersionTransition",
       {{"NoncurrentDays", "NewerNoncurrentVersions", "StorageClass"},
        {{"NoncurrentDays"}, {"StorageClass"}}}},
      {"AbortIncompleteMultipartUpload", {{"DaysAfterInitiation"}, {{"DaysAfterInitiation"}}}},
  };
  const auto found = kSchema.find(name);
  return found == kSchema.end() ? kText : found->second;
}

Result<> CheckValue(const XmlElement& element) {
  static const std::map<std::string_view, Names> kChoices = {
      {"Status", {"Enabled", "Disabled"}},
      {"ExpiredObjectDeleteMarker", {"true", "false"}},
      {"StorageClass",
       {"STANDARD_IA", "ONEZONE_IA", "INTELLIGENT_TIERING", "GLACIER_IR", "GLACIER",
        "DEEP_ARCHIVE"}},
  };
  const std::string_view text = Trim(element.text);
  if (!ShapeOf(element.name).allowed.empty() && !text.empty()) {
    return MalformedXml(fmt::format("{} holds text, not elements", element.name));
  }
  const auto choices = kChoices.find(element.name);
  if (choices == kChoices.end() || std::ranges::contains(choices->second, text)) return {};
  return MalformedXml(fmt::format("{} is \"{}\", not one of {}", element.name, text,
                                  fmt::join(choices->second, ", ")));
}

Result<> CheckSchema(const XmlElement& element) {
  LT_TRY(CheckValue(element));
  const Shape& shape = ShapeOf(element.name);
  std::set<std::string_view> seen;
  for (const XmlElement& child : element.children) {
    if (!std::ranges::contains(shape.allowed, child.name)) {
      return MalformedXml(fmt::format("{} cannot hold {}", element.name, child.name));
    }
    if (!seen.insert(child.name).second && !std::ranges::contains(shape.repeating, child.name)) {
      return MalformedXml(fmt::format("{} holds {} twice", element.name, child.name));
    }
    LT_TRY(CheckSchema(child));
  }
  for (const Names& names : shape.exactly_one_of) {
    if (std::ranges::count_if(names, [&](auto name) { return seen.contains(name); }) != 1) {
      return MalformedXml(fmt::format("{} needs {}{}", element.name,
                                      names.size() > 1 ? "exactly one of " : "",
                                      fmt::join(names, ", ")));
    }
  }
  if (element.name == "Filter" && element.children.size() > 1) {
    return MalformedXml("a Filter holds one condition; join several with And");
  }
  if (element.name == "And" && element.children.size() < 2) {
    return MalformedXml("And needs two conditions or more");
  }
  return {};
}

Result<> CheckFilter(const LifecycleRule& rule) {
  const RuleFilter& filter = rule.filter;
  if (filter.prefix.size() > kMaxKeyBytes) {
    return InvalidRequest("The maximum size of a prefix is 1024");
  }
  std::set<std::string_view> keys;
  for (const Tag& tag : filter.tags) {
    if (!keys.insert(tag.key).second) return InvalidRequest("Duplicate Tag Keys are not allowed.");
  }
  if (filter.smaller_than && (*filter.smaller_than < 1 || *filter.smaller_than > kMaxSizeBound)) {
    return InvalidRequest(
        fmt::format("'ObjectSizeLessThan' should be between 1 and {}.", kMaxSizeBound));
  }
  if (filter.larger_than && (*filter.larger_than < 0 || *filter.larger_than > kMaxSizeBound)) {
    return InvalidRequest(
        fmt::format("'ObjectSizeGreaterThan' should be between 0 and {}.", kMaxSizeBound));
  }
  if (filter.larger_than && filter.smaller_than && *filter.smaller_than <= *filter.larger_than) {
    return InvalidRequest(
        "'ObjectSizeLessThan' has to be a value greater than 'ObjectSizeGreaterThan'.");
  }
  if (!filter.prefix_only() && (rule.abort_days || rule.removes_lone_markers)) {
    return InvalidRequest(fmt::format(
        "{} cannot be specified with {}.",
        rule.abort_days ? "AbortIncompleteMultipartUpload" : "ExpiredObjectDeleteMarker",
        filter.tags.empty() ? "Object Size" : "Tags"));
  }
  return {};
}

Result<> CheckAction(const RuleAction& action, std::string_view name, const LifecycleRule& rule) {
  const std::string_view days = name.starts_with("Noncurrent") ? "NoncurrentDays" : "Days";
  if (action.date && *action.date != std::chrono::floor<std::chrono::days>(*action.date)) {
    return InvalidArgument("'Date' must be at midnight GMT");
  }
  if (!action.date && action.storage_class.empty() && action.days < 1) {
    return InvalidArgument(
        fmt::format("'{}' for {} action must be a positive integer", days, name));
  }
  if (action.days < 0) {
    return InvalidArgument(fmt::format("'{}' in {} action must be nonnegative", days, name));
  }
  if (action.newer_versions < 0 || action.newer_versions > kMaxNewerVersions) {
    return InvalidArgument(
        fmt::format("'NewerNoncurrentVersions' must be from 1 to {}", kMaxNewerVersions));
  }
  if (action.newer_versions > 0 && rule.old_style) {
    return InvalidRequest("NewerNoncurrentVersions element can only be used in Lifecycle V2.");
  }
  return {};
}

// The actions on current versions, or with `kind` "NoncurrentVersion", those on the others.
Result<> CheckActions(const std::optional<RuleAction>& expiration,
                      const std::vector<RuleAction>& transitions, const std::string& kind,
                      const LifecycleRule& rule) {
  if (expiration) LT_TRY(CheckAction(*expiration, kind + "Expiration", rule));
  const std::string filter = fmt::format("filter '(prefix={})'", rule.filter.prefix);
  std::set<std::string_view> classes;
  for (const RuleAction& transition : transitions) {
    LT_TRY(CheckAction(transition, kind + "Transition", rule));
    if (!classes.insert(transition.storage_class).second) {
      return InvalidRequest(fmt::format(
          "'StorageClass' must be different for '{}Transition' actions in same 'Rule' with {}",
          kind, filter));
    }
    if (transition.date.has_value() != expiration.value_or(transitions[0]).date.has_value()) {
      return InvalidRequest(
          "Found mixed 'Date' and 'Days' based Expiration and Transition actions in lifecycle rule "
          "for " +
          filter);
    }
    if (expiration && std::pair(expiration->date, expiration->days) <=
                          std::pair(transition.date, transition.days)) {
      const std::string_view days = kind.empty() ? "Days" : "NoncurrentDays";
      return InvalidArgument(fmt::format(
          "'{0}' in the {1}Expiration action for {2} must be {3} than '{0}' in the {1}Transition "
          "action",
          transition.date ? "Date" : days, kind, filter, transition.date ? "later" : "greater"));
    }
  }
  return {};
}

Names ActionTypes(const LifecycleRule& rule) {
  Names types;
  if (rule.expiration || rule.removes_lone_markers) types.emplace_back("Expiration");
  if (!rule.transitions.empty()) types.emplace_back("Transition");
  if (rule.noncurrent_expiration) types.emplace_back("NoncurrentVersionExpiration");
  if (!rule.noncurrent_transitions.empty()) types.emplace_back("NoncurrentVersionTransition");
  if (rule.abort_days) types.emplace_back("AbortIncompleteMultipartUpload");
  return types;
}

// Rules with a Filter may overlap as they like.
Result<> CheckOldStyleOverlap(const LifecycleRule& a, const LifecycleRule& b) {
  if (!PrefixesOverlap(a.filter.prefix, b.filter.prefix)) return {};
  if (a.filter.prefix == b.filter.prefix) {
    return InvalidRequest(fmt::format("Found two rules with same prefix '{}'", a.filter.prefix));
  }
  for (const std::string_view type : ActionTypes(a)) {
    if (!std::ranges::contains(ActionTypes(b), type)) continue;
    return InvalidRequest(
        fmt::format("Found overlapping prefixes '{}' and '{}' for same action type '{}'",
                    a.filter.prefix, b.filter.prefix, type));
  }
  return {};
}

}  // namespace

Result<> ValidateRule(const LifecycleRule& rule) {
  const XmlElement xml = ToXml(rule);
  LT_TRY(CheckSchema(xml));
  const auto characters = std::ranges::count_if(rule.id, [](char c) { return (c & 0xC0) != 0x80; });
  if (std::cmp_greater(characters, kMaxIdLength)) {
    return InvalidArgument("ID length should not exceed allowed limit of 255");
  }
  LT_TRY(CheckFilter(rule));
  LT_TRY(CheckActions(rule.expiration, rule.transitions, "", rule));
  LT_TRY(CheckActions(rule.noncurrent_expiration, rule.noncurrent_transitions, "NoncurrentVersion",
                      rule));
  if (rule.abort_days && *rule.abort_days < 1) {
    return InvalidArgument(
        "'DaysAfterInitiation' for AbortIncompleteMultipartUpload action must be a positive "
        "integer");
  }
  if (ActionTypes(rule).empty() && xml.Find("Expiration") == nullptr) {
    return InvalidRequest("At least one action needs to be specified in a rule");
  }
  return {};
}

Result<> ValidateTogether(const LifecycleRules& rules) {
  if (rules.rules.empty()) return InvalidRequest("At least one lifecycle rule must be specified.");
  if (rules.rules.size() > kMaxLifecycleRules) {
    return InvalidRequest(
        "The number of lifecycle rules must not exceed the allowed limit of 1000 rules.");
  }
  const bool old_style = rules.rules.front().old_style;
  std::set<std::string_view> ids;
  for (const LifecycleRule& rule : rules.rules) {
    if (!rule.id.empty() && !ids.insert(rule.id).second) {
      return InvalidArgument(fmt::format(
          "Rule ID must be unique. Found same ID for more than one rule ({})", rule.id));
    }
    if (rule.old_style != old_style) {
      return InvalidRequest(old_style
                                ? "Filter element can only be used in Lifecycle V2."
                                : "Base level prefix cannot be used in Lifecycle V2, prefixes "
                                  "are only supported in the Filter.");
    }
    for (const LifecycleRule* other = rules.rules.data(); old_style && other != &rule; ++other) {
      LT_TRY(CheckOldStyleOverlap(*other, rule));
    }
  }
  return {};
}

Result<> ValidateRules(const LifecycleRules& rules) {
  if (!rules.extras.empty()) {
    return MalformedXml("LifecycleConfiguration cannot hold " + rules.extras.front()->name);
  }
  const std::string& minimum = rules.transition_minimum;
  if (!minimum.empty() && minimum != "all_storage_classes_128K" &&
      minimum != "varies_by_storage_class") {
    return InvalidRequest("Invalid TransitionDefaultMinimumObjectSize found: " + minimum);
  }
  for (size_t i = 0; i < rules.rules.size(); ++i) {
    const LifecycleRule& rule = rules.rules[i];
    const std::string name =
        rule.id.empty() ? std::to_string(i + 1) : "\"" + rule.id.substr(0, kMaxIdLength) + "\"";
    LT_TRY(At("rule " + name, ValidateRule(rule)));
  }
  return ValidateTogether(rules);
}

}  // namespace lowtide
