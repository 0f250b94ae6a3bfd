#include "compiler/import/Weights.h"

#include "ir/Parameters.h"
#include "runtime/weights/Checksums.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace opweld {
namespace {

constexpr size_t kEndBytes = 4096;
/// Smaller constants may stand for attrs, such as a list of axes.
constexpr int64_t kMinParameterBytes = 1024;

Result<ParameterSpec> addElements(WeightWriter &writer, std::string name, DenseElementsAttr value) {
  if (!value.getElementType().isInteger(1))
    return writer.add(std::move(name), {value.getRawData().data(), value.getRawData().size()});
  std::string flags;
  llvm::append_range(flags, value.getValues<bool>());
  return writer.add(std::move(name), flags);
}

} // namespace

Result<ParameterSpec> WeightWriter::add(std::string name, std::string_view bytes) {
  if (bytes.empty())
    return ParameterSpec{std::move(name)};
  std::string_view back = bytes.substr(bytes.size() - std::min(bytes.size(), kEndBytes));
  std::pair key(bytes.size(), weightChecksum(back, weightChecksum(bytes.substr(0, kEndBytes))));
  if (auto [first, end] = offsets.equal_range(key); first != end)
    if (Result<SharedBytes> earlier = written.spool.map())
      for (auto candidate = first; candidate != end; ++candidate)
        if (earlier->view().substr(candidate->second, bytes.size()) == bytes)
          return ParameterSpec{std::move(name), candidate->second, bytes.size()};

  uint64_t offset = llvm::alignTo(written.table.bytes, kBufferAlignment);
  std::string gap(offset - written.table.bytes, '\0');
  if (Status status = written.spool.append(bytes, gap.size()); !status)
    return status.error();
  extend(written.table, gap);
  extend(written.table, bytes);
  offsets.emplace(key, offset);
  return ParameterSpec{std::move(name), offset, bytes.size()};
}

std::shared_ptr<const Weights> WeightWriter::finish(std::vector<ParameterSpec> parameters) const {
  if (parameters.empty())
    return nullptr;
  auto weights = std::make_shared<Weights>(written);
  weights->table.parameters = std::move(parameters);
  return weights;
}

LogicalResult turnConstantsIntoParameters(func::FuncOp graph, WeightWriter &writer,
                                          std::vector<ParameterSpec> &parameters) {
  llvm::MapVector<Attribute, SmallVector<gk::ConstantOp, 1>> large;
  int64_t total = 0;
  for (auto constant : graph.getOps<gk::ConstantOp>()) {
    int64_t bytes = gk::byteCount(constant).constant();
    if (bytes < kMinParameterBytes || gk::splatOf(constant) || constant->use_empty())
      continue;
    total += large.contains(constant.getValue()) ? 0 : bytes;
    large[constant.getValue()].push_back(constant);
  }
  if (total <= kMaxConstantBytes)
    return success();

  Builder builder(graph.getContext());
  SmallVector<Value> values;
  SmallVector<DictionaryAttr> attrs;
  for (auto &[value, constants] : large) {
    std::string name = "constant." + std::to_string(values.size());
    Result<ParameterSpec> added = addElements(writer, name, cast<DenseElementsAttr>(value));
    if (!added)
      return emitError(constants.front().getLoc(), added.error().message);
    parameters.push_back(*added);
    values.push_back(constants.front());
    for (gk::ConstantOp same : llvm::drop_begin(constants))
      same.replaceAllUsesWith(values.back());
    attrs.push_back(builder.getDictionaryAttr(
        {builder.getNamedAttr(gk::kNameAttr, builder.getStringAttr(name)),
         builder.getNamedAttr(gk::kParameterAttr, builder.getUnitAttr())}));
  }
  gk::replaceWithArguments(graph, values, attrs);
  for (auto constant : llvm::make_early_inc_range(graph.getOps<gk::ConstantOp>()))
    if (constant->use_empty())
      constant.erase();
  return success();
}

} // namespace opweld
