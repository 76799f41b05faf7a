#pragma once

#include <string_view>

#include "base/result.h"
#include "bucket/lifecycle/rules.h"
#include "bucket/lifecycle/xml.h"

namespace lowtide {

/// Reads a LifecycleConfiguration element, whatever dialect the server speaks. Fails only on a
/// value that cannot be read.
Result<LifecycleRules> RulesFromXml(const XmlElement& configuration);

/// The rule's `source`, if it has one.
XmlElement ToXml(const LifecycleRule& rule);

/// Whether an element of this name holds a whole number.
bool HoldsNumber(std::string_view name);

/// S3's answer to a document that breaks its schema, with the `detail` that S3 leaves out.
[[nodiscard]] std::unexpected<Error> MalformedXml(std::string_view detail);

}  // namespace lowtide
