// Disassembles a file of bare RDNA 3 machine code, with one vendored header and nothing to link.

#include <cstdio>
#include <fstream>
#include <iterator>
#include <vector>

#include "isakit/rdna3.hpp"

int main(int argc, char** argv) {
  std::ifstream file(argc == 2 ? argv[1] : "", std::ios::binary);
  if (!file) {
    std::fputs("usage: disassemble FILE\n", stderr);
    return 2;
  }
  const std::vector<char> code(std::istreambuf_iterator<char>(file), {});
  for (std::size_t offset = 0; offset < code.size();) {
    const auto instruction = isakit::amd::rdna3::decode(&code[offset], code.size() - offset);
    if (!instruction) {
      std::fprintf(stderr, "no instruction at offset %zu\n", offset);
      return 1;
    }
    std::puts(isakit::amd::Line(*instruction).c_str());
    offset += instruction->size();
  }
}
