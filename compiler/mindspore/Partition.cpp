// A group starts as a kernel. Each op gets one group as its home, and may be copied into others.
// Groups that wait for each other in a circle then become one part.

#include "compiler/mindspore/Partition.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace opweld::mindspore {
namespace {

struct Group {
  std::vector<Group *> waitsFor;
  std::vector<unsigned> ops;
};

} // namespace
} // namespace opweld::mindspore

template <>
struct llvm::GraphTraits<opweld::mindspore::Group *> {
  using NodeRef = opweld::mindspore::Group *;
  using ChildIteratorType = std::vector<NodeRef>::iterator;
  static NodeRef getEntryNode(NodeRef group) { return group; }
  // NOLINTBEGIN(readability-identifier-naming)
  static ChildIteratorType child_begin(NodeRef group) { return group->waitsFor.begin(); }
  static ChildIteratorType child_end(NodeRef group) { return group->waitsFor.end(); }
  // NOLINTEND(readability-identifier-naming)
};

namespace opweld::mindspore {
namespace {

using namespace imports;
using Numbers = llvm::SmallSetVector<unsigned, 2>;

/// What is known about one op of the description.
struct Node {
  SmallVector<StringRef> reads;
  SmallVector<StringRef, 1> assigns;
  Numbers users;
  /// The kernels that compute some of it, and those that load one of its values from another.
  Numbers computedIn;
  Numbers loadedIn;
  std::optional<unsigned> storedIn;
  bool isContraction = false;
  /// The group of the nearest computed op that it follows from.
  std::optional<unsigned> anchor;
  /// The groups that hold it, its home first.
  Numbers groups;
};

class Partitioner {
public:
  explicit Partitioner(const Description &description)
      : description(description), nodes(description.ops.size()) {}

  std::vector<Part> run(func::FuncOp graph);

private:
  void connect();
  void readSizes(unsigned op, llvm::StringMap<StringRef> &carriers);
  void readKernel(gk::KernelOp kernel);
  void findAnchor(Node &node);
  void place(unsigned op);
  std::vector<Group> orderedGroups();
  std::vector<Part> makeParts();
  void findInputs(Part &part) const;
  void findOutputs(Part &part, const llvm::StringSet<> &needed) const;

  bool canCopy(unsigned op) const;
  bool isCopy(unsigned op, const Part &part) const;
  bool isLoneContraction(const Part &part) const;
  Node *producerOf(StringRef name);
  Node *nodeOf(Location location);
  auto resultsOf(unsigned op) const {
    return llvm::map_range(description.ops[op].outputs,
                           [](const TensorEntry &entry) { return nameOf(entry); });
  }
  static StringRef nameOf(const TensorEntry &entry) {
    return entry.name ? StringRef(*entry.name) : StringRef();
  }
  unsigned newGroup() {
    merged.grow(groupCount + 1);
    return groupCount++;
  }

  const Description &description;
  std::vector<Node> nodes;
  llvm::StringMap<unsigned> producers;
  llvm::StringSet<> assigned;
  llvm::StringSet<> graphOutputs;
  DenseMap<Attribute, unsigned> opAt;
  DenseMap<Operation *, unsigned> kernelNumbers;
  llvm::IntEqClasses merged;
  unsigned groupCount = 0;
};

Node *Partitioner::producerOf(StringRef name) {
  auto found = producers.find(name);
  return found == producers.end() ? nullptr : &nodes[found->second];
}

Node *Partitioner::nodeOf(Location location) {
  auto found = opAt.find(LocationAttr(location));
  return found == opAt.end() ? nullptr : &nodes[found->second];
}

/// A result may take a run-time size from `symbolic_shape` alone. Its op then reads the tensor
/// that first carried that name, so that its part has the size too.
void Partitioner::readSizes(unsigned op, llvm::StringMap<StringRef> &carriers) {
  const OpEntry &entry = description.ops[op];
  for (const TensorEntry &output : entry.outputs)
    for (auto [symbol, size] : llvm::zip(output.symbols, output.shape)) {
      if (size >= 0 || symbol.empty())
        continue;
      StringRef carrier = carriers.try_emplace(symbol, nameOf(output)).first->second;
      auto carries = [&](const TensorEntry &x) { return llvm::is_contained(x.symbols, symbol); };
      if (llvm::none_of(entry.inputs, carries) && !llvm::is_contained(resultsOf(op), carrier))
        nodes[op].reads.push_back(carrier);
    }
}

void Partitioner::connect() {
  llvm::StringMap<StringRef> carriers;
  for (const TensorEntry &input : description.inputs)
    for (const std::string &symbol : input.symbols)
      carriers.try_emplace(symbol, nameOf(input));
  for (auto [op, entry, node] : llvm::enumerate(description.ops, nodes)) {
    opAt[entry.location] = op;
    for (auto [position, input] : llvm::enumerate(entry.inputs)) {
      if (input.value)
        continue;
      node.reads.push_back(nameOf(input));
      if (operandAt(entry.row->inputs, position).is(expanders::Operand::Updated))
        node.assigns.push_back(nameOf(input));
    }
    readSizes(op, carriers);
    assigned.insert_range(node.assigns);
    for (StringRef name : node.reads)
      if (Node *producer = producerOf(name))
        producer->users.insert(op);
    for (StringRef name : resultsOf(op))
      producers[name] = op;
  }
  for (const TensorEntry &output : description.outputs)
    graphOutputs.insert(nameOf(output));
}

void Partitioner::readKernel(gk::KernelOp kernel) {
  unsigned number = kernelNumbers[kernel] = newGroup();
  for (Operation &op : kernel.getBody()->without_terminator()) {
    Node *node = gk::isComputation(&op) ? nodeOf(op.getLoc()) : nullptr;
    if (!node)
      continue;
    node->computedIn.insert(number);
    node->isContraction |= isa<gk::DotOp>(op);
    for (Value operand : op.getOperands()) {
      auto loaded = dyn_cast<OpResult>(gk::stripViews(operand));
      auto source = loaded ? dyn_cast<gk::KernelOp>(loaded.getOwner()) : gk::KernelOp();
      if (!source)
        continue;
      Value stored = source.getBody()->getTerminator()->getOperand(loaded.getResultNumber());
      Node *producer = nodeOf(stored.getLoc());
      // An op is never divided, so the kernels that pass its intermediates on are one group.
      if (producer == node)
        merged.join(number, kernelNumbers.at(source));
      else if (producer)
        producer->loadedIn.insert(number);
    }
  }
  for (Value stored : kernel.getBody()->getTerminator()->getOperands())
    if (Node *node = nodeOf(stored.getLoc()); node && !node->storedIn)
      node->storedIn = number;
}

void Partitioner::findAnchor(Node &node) {
  if (!node.computedIn.empty())
    node.anchor = merged.findLeader(node.storedIn.value_or(node.computedIn.front()));
  for (StringRef name : node.reads)
    if (Node *producer = producerOf(name); producer && !node.anchor)
      if (!llvm::is_contained(node.assigns, name))
        node.anchor = producer->anchor;
}

/// A copy must give the same results wherever it runs.
bool Partitioner::canCopy(unsigned op) const {
  auto isAssigned = [&](StringRef name) { return assigned.contains(name); };
  return !description.ops[op].isFake && llvm::none_of(nodes[op].reads, isAssigned) &&
         llvm::none_of(resultsOf(op), isAssigned);
}

/// Its users are placed already. An op that left no computation, such as a view, follows them.
void Partitioner::place(unsigned op) {
  Node &node = nodes[op];
  Numbers wanted;
  for (unsigned user : node.users)
    wanted.insert_range(nodes[user].groups);
  bool isOutput =
      llvm::any_of(resultsOf(op), [&](StringRef name) { return graphOutputs.contains(name); });
  bool follows = node.computedIn.empty() && node.assigns.empty() && !isOutput && !wanted.empty();
  if (node.anchor && !follows)
    node.groups.insert(*node.anchor);
  else
    node.groups.insert(wanted.empty() ? newGroup() : wanted.front());

  // A placeholder is never written, so only its own part can read it.
  if (description.ops[op].isFake)
    for (unsigned group : wanted)
      merged.join(group, node.groups.front());
  if (!canCopy(op))
    return;
  for (unsigned group : wanted) {
    auto isInGroup = [&](unsigned kernel) {
      return merged.findLeader(kernel) == merged.findLeader(group);
    };
    if (llvm::none_of(node.loadedIn, isInGroup) &&
        (node.computedIn.empty() || llvm::any_of(node.computedIn, isInGroup)))
      node.groups.insert(group);
  }
}

/// Each group with those that it waits for, and a last one that waits for all in list order.
std::vector<Group> Partitioner::orderedGroups() {
  std::vector<Group> groups(groupCount + 1);
  auto groupOf = [&](unsigned number) { return &groups[merged.findLeader(number)]; };
  llvm::StringMap<Group *> writers;
  llvm::StringMap<std::vector<Group *>> readers;
  for (auto [op, node] : llvm::enumerate(nodes)) {
    for (Group *group : llvm::map_range(node.groups, groupOf)) {
      group->ops.push_back(op);
      for (StringRef name : node.reads) {
        Node *producer = producerOf(name);
        bool isLocal = producer && !assigned.contains(name) &&
                       llvm::is_contained(llvm::map_range(producer->groups, groupOf), group);
        if (Group *writer = writers.lookup(name); writer && !isLocal)
          group->waitsFor.push_back(writer);
        readers[name].push_back(group);
      }
    }
    Group *home = groupOf(node.groups.front());
    groups.back().waitsFor.push_back(home);
    for (StringRef name : node.assigns) {
      llvm::append_range(home->waitsFor, std::exchange(readers[name], {}));
      writers[name] = home;
    }
    for (StringRef name : resultsOf(op))
      writers[name] = home;
  }
  return groups;
}

std::vector<Part> Partitioner::makeParts() {
  std::vector<Group> groups = orderedGroups();
  std::vector<Part> parts;
  // A strongly connected component comes after all that it waits for.
  for (auto component = llvm::scc_begin(&groups.back()); !component.isAtEnd(); ++component) {
    Part part;
    for (Group *group : *component)
      llvm::append_range(part.ops, group->ops);
    llvm::sort(part.ops);
    part.ops.erase(llvm::unique(part.ops), part.ops.end());
    llvm::SmallPtrSet<Group *, 4> members(llvm::from_range, *component);
    llvm::copy_if(part.ops, std::back_inserter(part.copies), [&](unsigned op) {
      return !members.contains(&groups[merged.findLeader(nodes[op].groups.front())]);
    });
    part.isBasic = isLoneContraction(part);
    if (!part.ops.empty())
      parts.push_back(std::move(part));
  }
  return parts;
}

/// A Reshape costs nothing when it runs alone, so it does not count as company.
bool Partitioner::isLoneContraction(const Part &part) const {
  auto others = llvm::filter_to_vector(
      part.ops, [&](unsigned op) { return description.ops[op].row->names.front() != "Reshape"; });
  return others.size() == 1 && nodes[others.front()].isContraction;
}

bool Partitioner::isCopy(unsigned op, const Part &part) const {
  return llvm::binary_search(part.copies, op);
}

void Partitioner::findInputs(Part &part) const {
  llvm::StringSet<> known;
  for (unsigned op : part.ops) {
    for (StringRef name : nodes[op].reads)
      if (known.insert(name).second)
        part.inputs.push_back(name);
    known.insert_range(resultsOf(op));
  }
}

void Partitioner::findOutputs(Part &part, const llvm::StringSet<> &needed) const {
  for (unsigned op : part.ops)
    for (StringRef name : resultsOf(op))
      if (needed.contains(name) && !isCopy(op, part))
        part.outputs.push_back(name);
  // A part that only assigns still names a result, as a fused graph from MindSpore does.
  if (part.outputs.empty())
    part.outputs.push_back(*resultsOf(part.ops.back()).begin());
}

std::vector<Part> Partitioner::run(func::FuncOp graph) {
  connect();
  for (gk::KernelOp kernel : graph.getOps<gk::KernelOp>())
    readKernel(kernel);
  for (Node &node : nodes)
    findAnchor(node);
  for (unsigned op : llvm::reverse(llvm::seq<unsigned>(nodes.size())))
    place(op);

  std::vector<Part> parts = makeParts();
  llvm::StringSet<> needed = graphOutputs;
  for (Part &part : parts) {
    findInputs(part);
    needed.insert_range(part.inputs);
  }
  for (Part &part : parts)
    findOutputs(part, needed);
  return parts;
}

} // namespace

std::vector<Part> partition(const Description &description, func::FuncOp graph) {
  return Partitioner(description).run(graph);
}

} // namespace opweld::mindspore
