#include "codegen/cuda/RowForms.h"

#include "codegen/cuda/RowParts.h"
#include "codegen/cuda/Tuning.h"

using namespace mlir;
using namespace opweld::gk;

namespace opweld::codegen::cuda {
namespace {

/// In a RowColumn kernel the middle loop counts rows instead.
Size runsOf(const Body &body, const Schedule &loops) {
  return loops.deferred == Deferred::Columns ? 1 : body.extentOf(loops.middle);
}

struct Form {
  std::string name;
  RowTeam team;
  bool staysInRegisters;
  /// 1 at the sizes for which it runs, and else 0.
  Size isTaken;
  bool hasNarrowIndices = false;

  Size emit(Emitter &e, const RowFormsScheduler &scheduler) const {
    RowSweeps sweeps(e, team, staysInRegisters);
    scheduler.emitBlock(e, sweeps);
    return isTaken * scheduler.blocksFor(e.body, e.schedule, team);
  }
};

class FormChooser {
public:
  FormChooser(const RowFormsScheduler &scheduler, const Body &body, const Schedule &loops)
      : scheduler(scheduler), body(body), loops(loops), length(body.extentOf(loops.inner)),
        widest(widestRowLanes(body, loops, length)), isOpen(1 - isTakenInParts(body, loops)) {}

  /// The last takes all sizes that the others leave.
  SmallVector<Form, 0> choose() {
    if (!length.isConstant())
      for (int64_t longest : kShortRows)
        addInRegisters("to" + std::to_string(longest), longest);
    if (sweepCount(body, loops) > 1 || loops.hasCombiningStep())
      addInRegisters("in_registers", 0);
    if (isOpen != 0 || forms.empty())
      forms.push_back({"", teamOf(0, fillDevice(widest)), false, isOpen});
    return std::move(forms);
  }

private:
  RowTeam teamOf(int64_t longest, int64_t lanes) const {
    return {runsOf(body, loops), length, longest, lanes, /*isSplit=*/false};
  }

  int64_t fillDevice(int64_t lanes) const {
    return lanesToFillDevice(
        lanes, length, [&](int64_t n) { return scheduler.blocksFor(body, loops, teamOf(0, n)); });
  }

  /// Vectors that the rows do not keep aligned are moved in pieces, each to a part of a sector.
  bool isMisaligned(int64_t lanes) const {
    return length.isConstant() && length.constant() > 2 * kLanesPerChunk && !length.exactDiv(lanes);
  }

  /// For rows of one round, and of up to `longest` elements if that is not 0.
  std::optional<Form> inRegisters(int64_t longest) const {
    std::optional<Form> best;
    for (int64_t lanes = widest; lanes >= narrowestRowLanes(longest > 0 ? longest : length);
         lanes /= 2) {
      RowTeam team = teamOf(longest, lanes);
      Size isRight = min(team.rounds(), 1) - exceeds(team.rounds(), 1);
      if (longest > 0)
        isRight = min(isRight, min(length, 1) - exceeds(length, longest));
      if (isRight == 0)
        break;
      if (!team.steps.isConstant())
        team.steps = kStepsPerChunk;
      if (!fitsRegisters(body, loops, team.steps.constant() * lanes))
        continue;
      team.bands = team.stretches = team.turns = 1;
      best = {"", team, true, isRight};
      if (fillDevice(lanes) == lanes && !isMisaligned(lanes))
        break;
    }
    return best;
  }

  void addInRegisters(std::string name, int64_t longest) {
    std::optional<Form> form = inRegisters(longest);
    if (!form)
      return;
    form->name = std::move(name);
    // Wide offsets would double the registers, and the last form is there for them anyway.
    if (std::optional<Size> largest = largestIndex(scheduler, body, loops);
        largest && form->isTaken != 1) {
      form->hasNarrowIndices = true;
      form->isTaken = min(form->isTaken, 1 - exceeds(*largest, kMaxNarrowIndex));
    }
    form->isTaken = form->isTaken == 1 ? isOpen : min(form->isTaken, isOpen);
    isOpen = isOpen - form->isTaken;
    forms.push_back(std::move(*form));
  }

  const RowFormsScheduler &scheduler;
  const Body &body;
  const Schedule &loops;
  Size length;
  int64_t widest;
  /// 1 at the sizes that no form has taken so far.
  Size isOpen;
  SmallVector<Form, 0> forms;
};

} // namespace

RowTeam typicalTeam(const Body &body, const Schedule &loops) {
  int64_t length = body.extentOf(loops.inner).estimate();
  return {runsOf(body, loops).estimate(), length, 0, widestRowLanes(body, loops, length),
          loops.deferred == Deferred::All};
}

Size RowFormsScheduler::bytesReadAgain(const Body &body, const Schedule &loops) const {
  Size length = body.extentOf(loops.inner);
  RowTeam team(runsOf(body, loops), length, 0, widestRowLanes(body, loops, length), false);
  Size elements = powerOfTwoAbove(team.steps, kStepsPerChunk) * kBlockThreads * team.lanes;
  RepeatedLoads loads(body, loops);
  return max(loads.bytesReadAgain(team.rounds(), elements, kBlockThreads * team.lanes * 2),
             isTakenInParts(body, loops) * loads.points * loads.laterBytes);
}

Size RowFormsScheduler::emit(Emitter &e) const {
  return FormChooser(*this, e.body, e.schedule).choose().back().emit(e, *this);
}

std::vector<LaterStep> RowFormsScheduler::laterSteps(const Body &body,
                                                     const Schedule &loops) const {
  std::vector<LaterStep> steps;
  SmallVector<Form, 0> forms = FormChooser(*this, body, loops).choose();
  for (const Form &form : llvm::drop_end(forms))
    steps.push_back({form.name, [form, this](Emitter &e) { return form.emit(e, *this); },
                     form.hasNarrowIndices});
  llvm::append_range(steps, stepsInParts(body, loops));
  llvm::append_range(steps, GpuScheduler::laterSteps(body, loops));
  return steps;
}

} // namespace opweld::codegen::cuda
