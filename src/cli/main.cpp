#include <iostream>
#include <string>
#include <vector>

#include <unistd.h>

#include "cli/program.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const lowtide::Console console{std::cout, std::cerr, isatty(STDOUT_FILENO) == 1,
                                 isatty(STDERR_FILENO) == 1};
  return static_cast<int>(lowtide::RunProgram(words, console));
}
