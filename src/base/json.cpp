#include "base/json.h"

namespace lowtide {
namespace {

// Copying and printing a value recurse, so depth is limited before anything is built.
bool TooDeep(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quoted) {
      if (c == '\\') ++i;
      quoted = c != '"';
    } else if (c == '"') {
      quoted = true;
    } else if (c == '[' || c == '{') {
      if (++depth > kMaxJsonDepth) return true;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return false;
}

template <typename Value>
Result<Value> Parse(std::string_view text, ErrorKind kind) {
  if (TooDeep(text)) return Fail(kind, "JSON is nested deeper than {} levels", kMaxJsonDepth);
  try {
    return Value::parse(text);
  } catch (const nlohmann::json::exception& error) {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    // The library's message ends by quoting the input, which may hold a secret.
    return Fail(kind, "not valid JSON: {}", cause.substr(0, cause.find("; last read")));
  }
}

}  // namespace

Result<Json> ParseJson(std::string_view text, ErrorKind kind) { return Parse<Json>(text, kind); }

Result<SortedJson> ParseSortedJson(std::string_view text, ErrorKind kind) {
  return Parse<SortedJson>(text, kind);
}

std::string DumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lowtide
