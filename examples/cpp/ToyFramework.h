// Stands for your framework: a graph of ops on matrices, a plain interpreter and a thread pool.

#ifndef OPWELD_EXAMPLES_CPP_TOYFRAMEWORK_H
#define OPWELD_EXAMPLES_CPP_TOYFRAMEWORK_H

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace toy {

constexpr double kEpsilon = 1e-5;

struct Tensor {
  std::vector<int64_t> shape;
  std::vector<float> data;
};

/// Its one result has its name, and the shape of its first operand.
struct Node {
  std::string name;
  std::string op;
  std::vector<std::string> operands;
};

struct Graph {
  /// In an order that can run.
  std::vector<Node> nodes;
  std::string result;
};

using Tensors = std::map<std::string, Tensor>;

inline void normalise(float *row, size_t width, const float *gamma, const float *beta) {
  double mean = std::accumulate(row, row + width, 0.0) / width;
  double squares = std::inner_product(row, row + width, row, 0.0) / width;
  double scale = 1 / std::sqrt(squares - mean * mean + kEpsilon);
  for (size_t i = 0; i < width; ++i)
    row[i] = (row[i] - mean) * scale * gamma[i] + beta[i];
}

inline void interpret(const Node &node, Tensors &tensors) {
  auto operand = [&](size_t i) { return tensors.at(node.operands[i]).data.data(); };
  Tensor result = tensors.at(node.operands[0]);
  size_t width = result.shape.back();
  for (size_t start = 0; start < result.data.size(); start += width) {
    float *row = &result.data[start];
    if (node.op == "Add")
      std::transform(row, row + width, operand(1) + start, row, std::plus<>());
    else if (node.op == "Mul")
      std::transform(row, row + width, operand(1) + start, row, std::multiplies<>());
    else if (node.op == "Tanh")
      std::transform(row, row + width, row, [](float x) { return std::tanh(x); });
    else if (node.op == "LayerNorm")
      normalise(row, width, operand(1), operand(2));
    else if (node.op == "RotateRows")
      std::rotate(row, row + 1, row + width);
  }
  tensors[node.name] = std::move(result);
}

/// Serves one caller at a time.
class ThreadPool {
public:
  explicit ThreadPool(int threads) : workers(threads) {
    for (std::thread &worker : workers)
      worker = std::thread([this] { serve(); });
  }

  ~ThreadPool() {
    std::unique_lock lock(mutex);
    stopping = true;
    lock.unlock();
    changed.notify_all();
    for (std::thread &worker : workers)
      worker.join();
  }

  int size() const { return static_cast<int>(workers.size()); }

  /// Calls `body(i)` for each i in [0, count), and waits for them all.
  void operator()(int count, std::function<void(int)> body) {
    std::unique_lock lock(mutex);
    task = std::move(body);
    unstarted = unfinished = count;
    changed.notify_all();
    changed.wait(lock, [&] { return unfinished == 0; });
  }

private:
  void serve() {
    std::unique_lock lock(mutex);
    while (changed.wait(lock, [&] { return stopping || unstarted > 0; }), !stopping) {
      int index = --unstarted;
      lock.unlock();
      task(index);
      lock.lock();
      if (--unfinished == 0)
        changed.notify_all();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::function<void(int)> task;
  int unstarted = 0;
  int unfinished = 0;
  bool stopping = false;
  std::vector<std::thread> workers;
};

} // namespace toy

#endif // OPWELD_EXAMPLES_CPP_TOYFRAMEWORK_H
