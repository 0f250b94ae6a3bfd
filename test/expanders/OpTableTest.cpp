#include "expanders/OpTable.h"

#include "test/Catch.h"

using namespace opweld::expanders;

TEST_CASE("each name finds its own row") {
  for (const OpRow &row : allOps())
    for (llvm::StringRef name : row.names) {
      INFO(name.str());
      CHECK(findOp(name, row.kind) == &row);
    }
}

TEST_CASE("each row has the form that the checks around its expander rely on") {
  for (const OpRow &row : allOps()) {
    INFO(row.names.front().str());
    REQUIRE(row.expand != nullptr);
    REQUIRE(!row.outputs.empty());
    REQUIRE(row.mainInput < row.inputs.size());
    auto isNeeded = [](const Operand &input) {
      return !input.is(Operand::Optional | Operand::Unused | Operand::Setting);
    };
    CHECK(isNeeded(row.inputs[row.mainInput]));
    // One setting may stand between the main input and further needed ones.
    std::vector<Operand> inputs = row.inputs;
    if (size_t next = row.mainInput + 1; next < inputs.size() && inputs[next].is(Operand::Setting))
      inputs.erase(inputs.begin() + static_cast<ptrdiff_t>(next));
    CHECK(std::ranges::is_partitioned(inputs, isNeeded));
    for (const Operand &input : llvm::ArrayRef(row.inputs).drop_back())
      CHECK(!input.is(Operand::Variadic));
    for (const Attr &attr : row.attrs) {
      AttrType held = attr.type == AttrType::Format ? AttrType::Text : attr.type;
      CHECK((!attr.fallback || attr.fallback->index() == static_cast<size_t>(held)));
    }
  }
}
