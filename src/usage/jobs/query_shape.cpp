#include "usage/jobs/query_shape.h"

#include <algorithm>

#include "base/text.h"

namespace lowtide {
namespace {

bool IsNumeral(char c) { return c >= '0' && c <= '9'; }
bool IsWordByte(char c) {
  return IsNumeral(c) || (c >= 'a' && c <= 'z') || c == '_' || (c & 0x80) != 0;
}

/// The length of `text` up to and with the first `closer` from `from` on, or all of it.
size_t Through(std::string_view text, std::string_view closer, size_t from) {
  const size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

size_t TokenLength(std::string_view text) {
  if (text.starts_with("--")) return Through(text, "\n", 2);
  if (text.starts_with("/*")) return Through(text, "*/", 2);
  if (text[0] == '\'' || text[0] == '"' || text[0] == '`')
    return Through(text, text.substr(0, 1), 1);
  if (std::string_view("<>!=|").contains(text[0]))
    return std::min(text.find_first_not_of("<>!=|"), text.size());
  if (!IsWordByte(text[0])) return 1;
  const auto inside = [&](char c) { return IsWordByte(c) || (c == '.' && IsNumeral(text[0])); };
  return std::ranges::find_if_not(text, inside) - text.begin();
}

void Append(std::string_view token, std::string& shape) {
  if (token == "?" && (shape.ends_with('?') || shape.ends_with("?,"))) {
    shape.resize(shape.rfind('?') + 1);
    return;
  }
  const bool joined = shape.empty() || shape.ends_with('(') || shape.ends_with('.') ||
                      token == ")" || token == "," || token == ".";
  if (!joined) shape += ' ';
  shape += token;
}

}  // namespace

std::string QueryShape(std::string_view sql) {
  const std::string lower = Lower(sql);
  std::string shape;
  for (std::string_view rest = Trim(lower); !rest.empty(); rest = Trim(rest)) {
    const std::string_view token = rest.substr(0, TokenLength(rest));
    rest.remove_prefix(token.size());
    if (token.starts_with("--") || token.starts_with("/*") || token == ";") continue;
    Append(token[0] == '\'' || IsNumeral(token[0]) ? "?" : token, shape);
  }
  return shape;
}

}  // namespace lowtide
