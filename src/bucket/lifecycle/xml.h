#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace lowtide {

/// An element of a small document, such as a lifecycle configuration.
struct XmlElement {
  std::string name;
  std::string text;  ///< Empty if it has children.
  std::vector<XmlElement> children;
  std::vector<std::pair<std::string, std::string>> attributes;

  /// The first child of that name, or null.
  const XmlElement* Find(std::string_view child) const;
  /// Appends a child. The reference lasts until the next call.
  XmlElement& Add(std::string child, std::string child_text = {});
};

/// kInvalid on bad syntax, a DOCTYPE or deep nesting.
Result<XmlElement> ParseXmlTree(std::string_view text);
std::string WriteXmlTree(const XmlElement& element);

}  // namespace lowtide
