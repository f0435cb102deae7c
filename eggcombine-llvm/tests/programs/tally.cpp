#include <cstdio>
#include <stdexcept>
#include <vector>

struct Step {
  virtual ~Step() = default;
  virtual unsigned apply(unsigned x, unsigned y, unsigned z) const = 0;
};

struct Sum : Step {
  unsigned apply(unsigned x, unsigned y, unsigned z) const override { return ((x ^ y) + z) + ((x & y) << 1); }
};

struct Checked : Step {
  unsigned apply(unsigned x, unsigned y, unsigned z) const override {
    if (x % 5 == 0)
      throw std::domain_error("a multiple of five");
    return x * y - z;
  }
};

int main(int count, char **) {
  Sum sum;
  Checked checked;
  std::vector<const Step *> steps{&sum, &checked, &sum};
  unsigned state = count, thrown = 0;
  for (unsigned round = 0; round < 1000; ++round) {
    try {
      state = steps[round % steps.size()]->apply(state, round, thrown);
    } catch (const std::exception &) {
      ++thrown;
    }
  }
  std::printf("%u %u\n", state, thrown);
}
