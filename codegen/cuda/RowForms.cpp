#include "codegen/cuda/RowForms.h"

#include "codegen/cuda/Tuning.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// In a RowColumn kernel the middle loop counts rows instead.
Size runsOf(const Body &body, const Schedule &loops) {
  return loops.deferred == Deferred::Columns ? 1 : body.extentOf(loops.middle);
}

/// One way to run the rows. It applies if `isRight` is 1, and no earlier form's is.
struct Form {
  RowTeam team;
  bool staysInRegisters;
  Size isRight;
};

class FormChooser {
public:
  FormChooser(Emitter &e, llvm::function_ref<Size(const RowTeam &)> blocksFor)
      : e(e), blocksFor(blocksFor),
        runs(runsOf(e.body, e.schedule)),
        length(e.extent(e.schedule.inner)), widest(widestRowLanes(e.body, e.schedule, length)) {}

  SmallVector<Form, 4> choose() {
    bool keepsValues = sweepCount(e.body, e.schedule) > 1 || e.schedule.hasCombiningStep();
    if (!length.isConstant())
      for (int64_t longest : kShortRows)
        addInRegisters(longest);
    if (keepsValues)
      addInRegisters(0);
    if (forms.empty() || forms.back().isRight != 1)
      forms.push_back({teamOf(0, fillDevice(widest)), false, 1});
    return forms;
  }

private:
  RowTeam teamOf(int64_t longest, int64_t lanes) const {
    return {runs, length, longest, lanes, /*isSplit=*/false};
  }

  int64_t fillDevice(int64_t lanes) const {
    return lanesToFillDevice(lanes, length, [&](int64_t n) { return blocksFor(teamOf(0, n)); });
  }

  /// For rows of one round, and of up to `longest` elements if that is not 0.
  void addInRegisters(int64_t longest) {
    std::optional<Form> best;
    for (int64_t lanes = widest; lanes >= narrowestRowLanes(longest > 0 ? longest : length);
         lanes /= 2) {
      RowTeam team = teamOf(longest, lanes);
      Size isRight = min(team.rounds(), 1) - exceeds(team.rounds(), 1);
      if (longest > 0)
        isRight *= min(length, 1) - exceeds(length, longest);
      if (!team.steps.isConstant())
        team.steps = kStepsPerChunk;
      if (isRight == 0)
        break;
      if (!Rounds::fitRegisters(e, team.steps.constant() * lanes))
        continue;
      team.bands = team.stretches = team.turns = 1;
      best = {team, true, isRight};
      if (fillDevice(lanes) == lanes)
        break;
    }
    if (best)
      forms.push_back(*best);
  }

  Emitter &e;
  llvm::function_ref<Size(const RowTeam &)> blocksFor;
  Size runs, length;
  int64_t widest;
  SmallVector<Form, 4> forms;
};

} // namespace

RowTeam typicalTeam(const Body &body, const Schedule &loops) {
  int64_t length = body.extentOf(loops.inner).estimate();
  return {runsOf(body, loops).estimate(), length, 0, widestRowLanes(body, loops, length),
          loops.deferred == Deferred::All};
}

Size bytesOfRowsReadAgain(const Body &body, const Schedule &loops) {
  Size length = body.extentOf(loops.inner);
  RowTeam team(runsOf(body, loops), length, 0, widestRowLanes(body, loops, length), false);
  Size elements = powerOfTwoAbove(team.steps, kStepsPerChunk) * kBlockThreads * team.lanes;
  RepeatedLoads loads(body, loops);
  return max(loads.bytesReadAgain(team.rounds(), elements, kBlockThreads * team.lanes * 2),
             isTakenInParts(body, loops) * loads.points * loads.laterBytes);
}

Size forEachRowForm(Emitter &e, llvm::function_ref<Size(const RowTeam &)> blocksFor,
                            llvm::function_ref<void(RowSweeps &)> emit) {
  Size blocks, isOpen = 1;
  for (const Form &form : FormChooser(e, blocksFor).choose()) {
    Size isTaken = min(isOpen, form.isRight);
    isOpen = isOpen - isTaken;
    blocks += isTaken * blocksFor(form.team);
    e.inForm(isTaken, [&] {
      RowSweeps sweeps(e, form.team, form.staysInRegisters);
      emit(sweeps);
    });
  }
  return blocks;
}

} // namespace opweld::codegen::cuda
