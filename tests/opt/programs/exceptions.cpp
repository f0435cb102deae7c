#include <cstdint>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

struct Guard {
  std::string name;
  ~Guard() { std::printf("leaving %s\n", name.c_str()); }
};

static std::uint32_t mix(std::uint32_t hash, unsigned char byte) {
  hash = (hash << 5 | hash >> 27) ^ byte;
  return hash % 7 == 3 ? throw std::range_error("unlucky " + std::to_string(hash)) : hash * 33 + 1;
}

int main() {
  std::map<std::string, std::uint32_t> hashes;
  for (const std::string &word : std::vector<std::string>{"saturate", "extract", "fold", "a", "worklist"}) {
    try {
      Guard guard{word};
      std::uint32_t hash = 0x9e3779b9;
      for (char letter : word) hash = mix(hash, letter);
      hashes[word] = hash;
    } catch (const std::exception &error) {
      std::printf("caught %s\n", error.what());
    }
  }
  for (const auto &[word, hash] : hashes) std::printf("%s %u %.2f\n", word.c_str(), hash, hash / 8.0 - 0.0);
}
