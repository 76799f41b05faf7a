#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lowtide {

/// The format that a file's first bytes announce, if it cannot hold lines of UTF-8 text.
std::optional<std::string_view> BinaryFormat(std::string_view head);

/// Whether `head` starts the JSON that the AWS CLI prints for Athena's query executions.
bool IsAthenaHistory(std::string_view head);

/// What a file seems to be, as in "it is ...", with the remedy where there is one.
std::string_view DescribeFile(std::string_view head);

}  // namespace lowtide
