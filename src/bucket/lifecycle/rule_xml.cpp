#include "bucket/lifecycle/rule_xml.h"

#include <limits>

#include "base/text.h"

namespace lowtide {
namespace {

template <typename T>
Result<T> NumberIn(const XmlElement& element) {
  const std::optional<int64_t> number = ParseInteger(Trim(element.text));
  if (number && std::in_range<T>(*number)) return static_cast<T>(*number);
  return MalformedXml(fmt::format("{} is \"{}\", not a whole number up to {}", element.name,
                                  element.text, std::numeric_limits<T>::max()));
}

std::string TextOf(const XmlElement& parent, std::string_view name) {
  const XmlElement* child = parent.Find(name);
  return child != nullptr ? child->text : std::string();
}

Result<> ReadFilter(const XmlElement& filter, LifecycleRule& rule) {
  for (const XmlElement& part : filter.children) {
    if (part.name == "And") {
      LT_TRY(ReadFilter(part, rule));
    } else if (part.name == "Prefix") {
      if (!part.text.empty()) rule.filter.prefix = part.text;
    } else if (part.name == "Tag") {
      rule.filter.tags.push_back({TextOf(part, "Key"), TextOf(part, "Value")});
    } else if (part.name == "ObjectSizeGreaterThan") {
      rule.filter.larger_than = LT_TRY(NumberIn<int64_t>(part));
    } else if (part.name == "ObjectSizeLessThan") {
      rule.filter.smaller_than = LT_TRY(NumberIn<int64_t>(part));
    } else {
      rule.unknown.push_back(part.name);
    }
  }
  return {};
}

// Null if the element sets no time and no count.
Result<std::optional<RuleAction>> ReadAction(const XmlElement& element, LifecycleRule& rule) {
  RuleAction action;
  bool timed = false;
  for (const XmlElement& part : element.children) {
    if (part.name == "Days" || part.name == "NoncurrentDays" ||
        part.name == "DaysAfterInitiation") {
      action.days = LT_TRY(NumberIn<int>(part));
      timed = true;
    } else if (part.name == "Date") {
      action.date = ParseTime(Trim(part.text));
      if (!action.date) return MalformedXml(fmt::format("Date \"{}\" is not ISO 8601", part.text));
      timed = true;
    } else if (part.name == "NewerNoncurrentVersions") {
      action.newer_versions = LT_TRY(NumberIn<int>(part));
      timed = true;
    } else if (part.name == "StorageClass") {
      action.storage_class = Trim(part.text);
      timed = true;  // Without Days, a transition is due at once.
    } else if (part.name == "ExpiredObjectDeleteMarker") {
      rule.removes_lone_markers = Lower(Trim(part.text)) == "true";
    } else {
      rule.unknown.push_back(part.name);
    }
  }
  return timed ? std::optional(action) : std::nullopt;
}

Result<> ReadRulePart(const XmlElement& part, LifecycleRule& rule) {
  if (part.name == "ID") {
    rule.id = part.text;
  } else if (part.name == "Status") {
    rule.enabled = Trim(part.text) != "Disabled";
  } else if (part.name == "Prefix") {
    if (!part.text.empty()) rule.filter.prefix = part.text;
  } else if (part.name == "Filter") {
    LT_TRY(ReadFilter(part, rule));
  } else if (part.name == "Expiration") {
    rule.expiration = LT_TRY(ReadAction(part, rule));
  } else if (part.name == "NoncurrentVersionExpiration") {
    rule.noncurrent_expiration = LT_TRY(ReadAction(part, rule));
  } else if (part.name == "Transition" || part.name == "NoncurrentVersionTransition") {
    auto& list = part.name == "Transition" ? rule.transitions : rule.noncurrent_transitions;
    if (const auto action = LT_TRY(ReadAction(part, rule))) list.push_back(*action);
  } else if (part.name == "AbortIncompleteMultipartUpload") {
    if (const auto action = LT_TRY(ReadAction(part, rule))) rule.abort_days = action->days;
  } else {
    rule.unknown.push_back(part.name);
  }
  return {};
}

XmlElement FilterXml(const RuleFilter& filter) {
  XmlElement parts{.name = "Filter"};
  if (!filter.prefix.empty() || filter.prefix_only()) parts.Add("Prefix", filter.prefix);
  for (const Tag& tag : filter.tags) {
    XmlElement& element = parts.Add("Tag");
    element.Add("Key", tag.key);
    element.Add("Value", tag.value);
  }
  if (filter.larger_than) parts.Add("ObjectSizeGreaterThan", std::to_string(*filter.larger_than));
  if (filter.smaller_than) parts.Add("ObjectSizeLessThan", std::to_string(*filter.smaller_than));
  if (parts.children.size() == 1) return parts;
  parts.name = "And";
  return {.name = "Filter", .children = {std::move(parts)}};
}

void AddAction(XmlElement& rule, const std::string& name, const RuleAction& action) {
  XmlElement& element = rule.Add(name);
  if (action.date) {
    element.Add("Date", FormatTime(*action.date));
  } else {
    element.Add(name.starts_with("Noncurrent") ? "NoncurrentDays" : "Days",
                std::to_string(action.days));
  }
  if (action.newer_versions > 0) {
    element.Add("NewerNoncurrentVersions", std::to_string(action.newer_versions));
  }
  if (!action.storage_class.empty()) element.Add("StorageClass", action.storage_class);
}

}  // namespace

std::unexpected<Error> MalformedXml(std::string_view detail) {
  return Fail(ErrorKind::kInvalid,
              "MalformedXML: The XML you provided was not well-formed or did not validate against "
              "our published schema ({})",
              detail);
}

bool HoldsNumber(std::string_view name) {
  return name.contains("Days") || name.starts_with("ObjectSize") ||
         name == "NewerNoncurrentVersions";
}

Result<LifecycleRules> RulesFromXml(const XmlElement& configuration) {
  if (Lower(configuration.name) != "lifecycleconfiguration") {
    return MalformedXml(
        fmt::format("the root is {}, not LifecycleConfiguration", configuration.name));
  }
  LifecycleRules rules;
  for (const XmlElement& element : configuration.children) {
    auto source = std::make_shared<const XmlElement>(element);
    if (element.name != "Rule") {
      rules.extras.push_back(std::move(source));
      continue;
    }
    LifecycleRule& rule = rules.rules.emplace_back();
    rule.source = std::move(source);
    rule.old_style = element.Find("Filter") == nullptr && element.Find("Prefix") != nullptr;
    for (const XmlElement& part : element.children) {
      LT_TRY(At(fmt::format("rule {}", rules.rules.size()), ReadRulePart(part, rule)));
    }
  }
  return rules;
}

XmlElement ToXml(const LifecycleRule& rule) {
  if (rule.source) return *rule.source;
  XmlElement xml{.name = "Rule"};
  if (!rule.id.empty()) xml.Add("ID", rule.id);
  if (rule.old_style) {
    xml.Add("Prefix", rule.filter.prefix);
  } else {
    xml.children.push_back(FilterXml(rule.filter));
  }
  xml.Add("Status", rule.enabled ? "Enabled" : "Disabled");
  for (const RuleAction& action : rule.transitions) AddAction(xml, "Transition", action);
  if (rule.expiration) AddAction(xml, "Expiration", *rule.expiration);
  if (rule.removes_lone_markers) {
    XmlElement& expiration = rule.expiration ? xml.children.back() : xml.Add("Expiration");
    expiration.Add("ExpiredObjectDeleteMarker", "true");
  }
  for (const RuleAction& action : rule.noncurrent_transitions) {
    AddAction(xml, "NoncurrentVersionTransition", action);
  }
  if (rule.noncurrent_expiration) {
    AddAction(xml, "NoncurrentVersionExpiration", *rule.noncurrent_expiration);
  }
  if (rule.abort_days) {
    xml.Add("AbortIncompleteMultipartUpload")
        .Add("DaysAfterInitiation", std::to_string(*rule.abort_days));
  }
  return xml;
}

}  // namespace lowtide
