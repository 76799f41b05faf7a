// Audits a location through the library, and prints the report as JSON.

#include <iostream>

#include <lowtide/lowtide.h>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: audit LOCATION\n";
    return 2;
  }
  const lowtide::api::Answer answer =
      lowtide::api::Run("audit", {{"LOCATION", {argv[1]}}, {"keep-commits", {"10"}}});
  std::cout << answer.json << '\n';
  return static_cast<int>(answer.status);
}
