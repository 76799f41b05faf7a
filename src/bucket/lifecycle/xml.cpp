#include "bucket/lifecycle/xml.h"

#include <algorithm>
#include <memory>

#include <expat.h>

namespace lowtide {
namespace {

constexpr size_t kMaxDepth = 32;

struct TreeBuilder {
  XML_Parser parser = nullptr;
  std::vector<XmlElement> open = std::vector<XmlElement>(1);  // The first holds the root.
  std::string refusal;

  void Stop(std::string why) {
    refusal = std::move(why);
    XML_StopParser(parser, XML_FALSE);
  }
};

TreeBuilder& BuilderOf(void* data) { return *static_cast<TreeBuilder*>(data); }

void OnStart(void* data, const char* name, const char** attributes) {
  TreeBuilder& builder = BuilderOf(data);
  XmlElement& element = builder.open.emplace_back(XmlElement{.name = name});
  for (; *attributes != nullptr; attributes += 2) {
    element.attributes.emplace_back(attributes[0], attributes[1]);
  }
  if (builder.open.size() > kMaxDepth) {
    builder.Stop(fmt::format("nested deeper than {} levels", kMaxDepth));
  }
}

void OnEnd(void* data, const char* /*name*/) {
  std::vector<XmlElement>& open = BuilderOf(data).open;
  XmlElement element = std::move(open.back());
  open.pop_back();
  if (!element.children.empty()) element.text.clear();
  open.back().children.push_back(std::move(element));
}

void OnText(void* data, const char* text, int length) {
  BuilderOf(data).open.back().text.append(text, length);
}

void OnDoctype(void* data, const char* /*name*/, const char* /*system_id*/,
               const char* /*public_id*/, int /*has_subset*/) {
  BuilderOf(data).Stop("a DOCTYPE is not allowed");
}

std::string Escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (std::string_view("<>&\"\t\n\r").contains(c)) {
      out += fmt::format("&#{};", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

}  // namespace

const XmlElement* XmlElement::Find(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &XmlElement::name);
  return found == children.end() ? nullptr : &*found;
}

XmlElement& XmlElement::Add(std::string child, std::string child_text) {
  children.push_back({.name = std::move(child), .text = std::move(child_text)});
  return children.back();
}

Result<XmlElement> ParseXmlTree(std::string_view text) {
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  TreeBuilder builder{.parser = parser.get()};
  XML_SetUserData(parser.get(), &builder);
  XML_SetElementHandler(parser.get(), OnStart, OnEnd);
  XML_SetCharacterDataHandler(parser.get(), OnText);
  XML_SetStartDoctypeDeclHandler(parser.get(), OnDoctype);
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE) !=
      XML_STATUS_OK) {
    return Fail(ErrorKind::kInvalid, "line {}: {}", XML_GetCurrentLineNumber(parser.get()),
                builder.refusal.empty() ? XML_ErrorString(XML_GetErrorCode(parser.get()))
                                        : builder.refusal);
  }
  return std::move(builder.open.front().children.front());
}

std::string WriteXmlTree(const XmlElement& element) {
  std::string out = "<" + element.name;
  for (const auto& [name, value] : element.attributes) {
    out += fmt::format(" {}=\"{}\"", name, Escaped(value));
  }
  out += ">" + Escaped(element.text);
  for (const XmlElement& child : element.children) out += WriteXmlTree(child);
  return out + "</" + element.name + ">";
}

}  // namespace lowtide
