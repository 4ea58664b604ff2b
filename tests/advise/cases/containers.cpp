// Each function has one loop to advise on. The arguments are the numbers of the functions to run.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <numeric>
#include <unistd.h>
#include <vector>

// Tasks sleep, so threads gain however busy the machine is.
static int work(int i) {
  usleep(2000);
  return (i * 37 + 11) % 23;
}

static std::vector<int> numbers() {
  std::vector<int> values(40);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

template <class Values> static void show(const Values &values) {
  for (int value : values) std::printf("%d ", value);
}

static void range_for() {
  auto values = numbers();
  int most = 0;
  for (auto &value : values) { // patched: reduction(max:most)
    value = work(value);
    most = std::max(most, value);
  }
  show(values);
  std::printf("%d\n", most);
}

static void scratch_vector() {
  std::vector<int> out(40), window;
  for (size_t i = 0; i < out.size(); ++i) { // patched: firstprivate(window)
    window.clear();
    window.push_back(work(i));
    window.push_back(7);
    std::sort(window.begin(), window.end());
    out[i] = window[0];
  }
  show(out);
}

static void pushes() {
  std::vector<int> out;
  for (int i = 0; i < 40; i++) { // patched: ordered
    out.push_back(work(i));
  }
  show(out);
}

static void counts() {
  std::map<int, int> seen;
  for (int i = 0; i < 40; i++) { // patched: for schedule
    seen[work(i) % 5]++;
  }
  for (auto [key, count] : seen) std::printf("%d:%d ", key, count);
}

struct Board {
  std::vector<int> cells = numbers();
  std::vector<long> bins = std::vector<long>(4);
  long total = 0;

  void score() {
    for (size_t i = 0; i < cells.size(); i++) { // patched: reduction(+:total
      int value = work(cells[i]);
      total += value;
      bins[value % 4] += 1;
    }
  }
};

static void members() {
  Board board;
  board.score();
  std::printf("%ld %ld\n", board.total, board.bins[1]);
}

static void list_items() {
  auto values = numbers();
  std::list<int> items(values.begin(), values.end());
  for (auto it = items.begin(); it != items.end(); ++it) { // patched: task
    *it = work(*it);
  }
  show(items);
}

static void packed_bits() {
  std::vector<bool> odd(40);
  for (int i = 0; i < 40; i++) { // patched: ordered
    odd[i] = work(i) % 2;
  }
  show(odd);
}

int main(int count, char **words) {
  void (*cases[])() = {range_for, scratch_vector, pushes, counts, members, list_items, packed_bits};
  for (int i = 1; i < count; i++) cases[std::atoi(words[i])]();
}
