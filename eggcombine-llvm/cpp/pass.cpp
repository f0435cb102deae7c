// The pass, and where it is registered. The plug-in is one translation unit, since LLVM's headers are slow to compile.

#include "patcher.hpp"
#include "writer.hpp"

#include "llvm-c/Core.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LastRunTrackingAnalysis.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

#include <cstdio>
#include <cstdlib>

#pragma weak LLVMGetVersion

namespace eggcombine {

constexpr char Name[] = "eggcombine";

static Slice<char> slice(StringRef Text) { return {Text.data(), Text.size()}; }

/// Takes what Rust has to say during one call.
struct Listener {
  Function *F = nullptr;
  const Excerpt *Old = nullptr;
  AssumptionCache *Assumptions = nullptr;
  Change Reach = Change::Nothing;
  std::optional<std::string> Failure = {};
  bool HasPanicked = false;
};

extern "C" bool eggcombine_patch(Listener *Run, const Patch *Edits) {
  Expected<Change> Reach = Patcher(*Run->F, *Run->Old, *Edits, Run->Assumptions).apply();
  if (Reach)
    Run->Reach = *Reach;
  else
    Run->Failure = toString(Reach.takeError());
  return !Run->Failure;
}

extern "C" void eggcombine_remark(Listener *Run, uint32_t Location, Slice<char> Rules, const ptrdiff_t *Saving) {
  DiagnosticLocation Place = Location == None ? DiagnosticLocation(Run->F->getSubprogram())
                                              : DebugLoc(cast<DILocation>(Run->Old->Nodes.Items[Location]));
  OptimizationRemark Remark(Name, Saving ? "Rewritten" : "CleanedUp", Place, &Run->F->getEntryBlock());
  using Argument = OptimizationRemark::Argument;
  Remark << (Saving ? "rewritten by " : "cleaned up by ") << Argument("Rules", StringRef(Rules.Start, Rules.Length));
  if (Saving)
    Remark << " (saves " << Argument("Saving", *Saving) << ")";
  Run->F->getContext().diagnose(Remark);
}

extern "C" void eggcombine_fail(Listener *Run, Slice<char> Cause, bool IsPanic) {
  Run->Failure.emplace(Cause.Start, Cause.Length);
  Run->HasPanicked = IsPanic;
}

class Pass : public PassInfoMixin<Pass> {
  std::string Parameters;
  const Combiner *Optimizer;
  std::shared_ptr<Spellings> Spell = std::make_shared<Spellings>();

public:
  /// A pass builder has no way to return an error, so wrong parameters end the program.
  explicit Pass(StringRef Parameters) : Parameters(Parameters) {
    Listener Setup;
    Optimizer = eggcombine_combiner(&Setup, slice(Parameters));
    if (!Optimizer) {
      std::fprintf(stderr, "%s: error: %s\n", Name, Setup.Failure->c_str());
      std::exit(EXIT_FAILURE);
    }
  }

  static StringRef name() { return Name; }

  void printPipeline(raw_ostream &Stream, function_ref<StringRef(StringRef)>) {
    Stream << Name << (Parameters.empty() ? "" : "<" + Parameters + ">");
  }

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    // As InstCombine does, it passes over a function that nothing has changed since its last run.
    LastRunTrackingInfo &LastRun = Analyses.getResult<LastRunTrackingAnalysis>(F);
    if (LastRun.shouldSkip(Optimizer))
      return PreservedAnalyses::all();
    Excerpt Old = Writer::excerpt(F, *Spell);
    Listener Run{&F, &Old, Analyses.getCachedResult<AssumptionAnalysis>(F)};
    LLVMContext &Context = F.getContext();
    bool WantsRemarks = Context.getLLVMRemarkStreamer() || Context.getDiagHandlerPtr()->isPassedOptRemarkEnabled(Name);
    eggcombine_optimize(&Run, Optimizer, slice(Old.Text), {Old.UseOffsets.data(), Old.UseOffsets.size()}, WantsRemarks);
    if (Run.HasPanicked)
      Context.diagnose(DiagnosticInfoOptimizationFailure(F, F.getSubprogram(),
                                                         "eggcombine left `" + F.getName() +
                                                             "` as it was, after a bug of its own: " + *Run.Failure));
    else if (Run.Failure)
      Context.diagnose(OptimizationRemarkMissed(Name, "LeftWhole", &F) << "left as it was: " << *Run.Failure);
    LastRun.update(Optimizer, Run.Reach != Change::Nothing);
    return preserved(Run.Reach);
  }

private:
  static PreservedAnalyses preserved(Change Reach) {
    if (Reach == Change::Nothing)
      return PreservedAnalyses::all();
    PreservedAnalyses Kept;
    Kept.preserve<LastRunTrackingAnalysis>();
    if (Reach < Change::Edges)
      Kept.preserveSet<CFGAnalyses>();
    // These number a block's edges, which may have changed places.
    if (Reach == Change::Terminators)
      Kept.abandon<BranchProbabilityAnalysis>().abandon<BlockFrequencyAnalysis>();
    return Kept;
  }
};

static void addLast(ModulePassManager &Passes, OptimizationLevel Level) {
  const char *Parameters = std::getenv("EGGCOMBINE_PARAMETERS");
  if (Level != OptimizationLevel::O0)
    Passes.addPass(createModuleToFunctionPassAdaptor(Pass(Parameters ? Parameters : "")));
}

static void registerCallbacks(PassBuilder &Builder) {
  // For options that name a pass, such as `-print-before=eggcombine`.
  if (PassInstrumentationCallbacks *Instruments = Builder.getPassInstrumentationCallbacks())
    Instruments->addClassToPassName(Pass::name(), Name);
  Builder.registerPipelineParsingCallback(
      [](StringRef Text, FunctionPassManager &Passes, ArrayRef<PassBuilder::PipelineElement> Inner) {
        if (!Inner.empty() || !Text.consume_front(Name) ||
            !(Text.empty() || (Text.consume_front("<") && Text.consume_back(">"))))
          return false;
        Passes.addPass(Pass(Text));
        return true;
      });
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel Level, ThinOrFullLTOPhase) { addLast(Passes, Level); });
  Builder.registerFullLinkTimeOptimizationLastEPCallback(addLast);
}

/// Nothing else of LLVM may be called before the version is known: what another version lacks is null.
extern "C" PassPluginLibraryInfo eggcombine_describe(Slice<char> Version) {
  unsigned Major = 0, Minor = 0, Revision = 0;
  if (LLVMGetVersion)
    LLVMGetVersion(&Major, &Minor, &Revision);
  if (Major != LLVM_VERSION_MAJOR || Minor != LLVM_VERSION_MINOR) {
    std::string Found = Major == 0 ? "an LLVM that does not tell its version, as those before 16 do not"
                                   : "LLVM " + std::to_string(Major) + "." + std::to_string(Minor);
    std::fprintf(stderr, "%s: error: this plug-in was built for LLVM %d.%d, but is loaded into %s\n", Name,
                 LLVM_VERSION_MAJOR, LLVM_VERSION_MINOR, Found.c_str());
    std::exit(EXIT_FAILURE);
  }
  return {LLVM_PLUGIN_API_VERSION, Name, Version.Start, registerCallbacks};
}

} // namespace eggcombine
